import numpy as np


def launch(cuda, transpose_all, stack, images, size, tile):
    out = cuda.zeros(stack.shape, np.float32)
    grid = (size // tile, size // tile)
    cuda.launch(transpose_all, grid, (tile, tile), (cuda.to_device(stack), out, images, size))
    return out
