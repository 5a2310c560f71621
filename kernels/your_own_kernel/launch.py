import numpy as np


def launch(cuda, count_digits, values, n, threads):
    out = cuda.zeros(10, np.int32)
    blocks = (n + threads - 1) // threads
    cuda.launch(count_digits, blocks, threads, (cuda.to_device(values), out, n))
    return out
