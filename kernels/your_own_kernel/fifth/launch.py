import numpy as np


def launch(cuda, add_previous, values, n, threads):
    out = cuda.zeros(n, np.int32)
    blocks = (n + threads - 1) // threads
    cuda.launch(add_previous, blocks, threads, (cuda.to_device(values), out, n))
    return out
