import numpy as np


def launch(cuda, count_parity, values, n):
    counts = cuda.zeros(2, np.int32)
    cuda.launch(count_parity, (n + 63) // 64, 64, (cuda.to_device(values), counts, n))
    return counts
