import numpy as np


def launch(cuda, block_sums, values, n):
    blocks = (n + 63) // 64
    sums = cuda.zeros(blocks, np.int32)
    cuda.launch(block_sums, blocks, 64, (cuda.to_device(values), sums, n))
    return sums
