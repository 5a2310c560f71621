import numpy as np


def launch(cuda, running_totals, values, blocks, threads):
    out = cuda.zeros((blocks, threads), np.int32)
    cuda.launch(running_totals, blocks, threads, (cuda.to_device(values), out))
    return out
