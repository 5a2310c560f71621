import numpy as np


def launch(cuda, first_columns, window, first_row, width):
    out = cuda.zeros((8, 8), np.int32)
    arguments = (cuda.to_device(window), first_row * width, first_row, width, out)
    cuda.launch(first_columns, 8, 8, arguments)
    return out
