import numpy as np


def launch(cuda, level_tiles, stack, images, size, tile):
    out = cuda.zeros(stack.shape, np.float32)
    grid = (size // tile, size // tile)
    cuda.launch(level_tiles, grid, (tile, tile), (cuda.to_device(stack), out, images, size))
    return out
