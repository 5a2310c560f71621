import numpy as np


def launch(cuda, scan, values, n):
    out = cuda.zeros(n, np.int32)
    cuda.launch(scan, 1, n, (cuda.to_device(values), out, n))
    return out
