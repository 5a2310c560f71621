import numpy as np


def launch(cuda, total_steps, values, n):
    blocks = (n + 63) // 64
    totals = cuda.zeros(blocks, np.int32)
    cuda.launch(total_steps, blocks, 64, (cuda.to_device(values), totals, n))
    return totals
