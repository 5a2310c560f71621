import numpy as np


def launch(cuda, differences, values, n, threads):
    out = cuda.zeros(n, np.int32)
    blocks = (n + threads - 1) // threads
    cuda.launch(differences, blocks, threads, (cuda.to_device(values), out, n))
    return out
