import numpy as np


def launch(cuda, triangular_product, x, diagonal, column, blocks, threads):
    cuda.copy_to_symbol(triangular_product, "diagonal", diagonal)
    cuda.copy_to_symbol(triangular_product, "column", column)
    on_device = cuda.to_device(x)
    y = cuda.zeros((blocks, threads), np.float32)
    cuda.launch(triangular_product, blocks, threads, (on_device, y))
    return y
