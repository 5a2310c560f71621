import numpy as np


def launch(cuda, from_first, values, blocks, threads):
    out = cuda.zeros((blocks, threads), np.int32)
    cuda.launch(from_first, blocks, threads, (cuda.to_device(values), out))
    return out
