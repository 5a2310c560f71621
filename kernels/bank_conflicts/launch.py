import numpy as np


def launch(cuda, transpose, matrix, rows, cols):
    out = cuda.zeros((cols, rows), np.float32)
    grid = ((cols + 31) // 32, (rows + 31) // 32)
    cuda.launch(transpose, grid, (32, 8), (cuda.to_device(matrix), out, rows, cols))
    return out
