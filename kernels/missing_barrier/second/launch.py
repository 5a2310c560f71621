import numpy as np


def launch(cuda, scale_blocks, x, factors, blocks, threads):
    y = cuda.zeros((blocks, threads), np.float32)
    cuda.launch(scale_blocks, blocks, threads, (cuda.to_device(x), cuda.to_device(factors), y))
    return y
