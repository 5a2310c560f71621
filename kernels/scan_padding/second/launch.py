import numpy as np


def launch(cuda, scan, values, n):
    threads = 1 << (n - 1).bit_length()
    out = cuda.zeros(n, np.int32)
    cuda.launch(scan, 1, threads, (cuda.to_device(values), out, n))
    return out
