import numpy as np


def launch(cuda, row_sums, matrix, rows, width):
    sums = cuda.zeros(rows, np.float32)
    cuda.launch(row_sums, 1, rows, (cuda.to_device(matrix), sums, width))
    return sums
