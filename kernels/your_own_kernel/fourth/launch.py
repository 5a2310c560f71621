import numpy as np


def launch(cuda, add_up, values, n, threads):
    out = cuda.zeros(1, np.int32)
    blocks = (n + threads - 1) // threads
    cuda.launch(add_up, blocks, threads, (cuda.to_device(values), out, n))
    return out
