import numpy as np


def launch(cuda, smooth_rows, stack, images, rows, cols, tile):
    out = cuda.zeros(stack.shape, np.float32)
    on_device = cuda.to_device(stack)
    grid = ((cols + tile - 1) // tile, (rows + tile - 1) // tile)
    cuda.launch(smooth_rows, grid, (tile, tile), (out, on_device, images, rows, cols))
    return out
