import numpy as np


def launch(cuda, find_largest, values, blocks, width):
    row_bests = cuda.zeros(blocks, np.int32)
    finished = cuda.zeros(1, np.uint32)
    largest = cuda.zeros(1, np.int32)
    arguments = (cuda.to_device(values), width, row_bests, finished, largest)
    cuda.launch(find_largest, blocks, 32, arguments)
    return largest
