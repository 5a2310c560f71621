import numpy as np


def launch(cuda, add_all, values, blocks, width):
    row_sums = cuda.zeros(blocks, np.int32)
    finished = cuda.zeros(1, np.uint32)
    total = cuda.zeros(1, np.int32)
    cuda.launch(add_all, blocks, 32, (cuda.to_device(values), width, row_sums, finished, total))
    return total
