import numpy as np


def launch(cuda, steps, values, n):
    out = cuda.zeros(n, np.int32)
    cuda.launch(steps, (n + 31) // 32, 32, (cuda.to_device(values), out, n))
    return out
