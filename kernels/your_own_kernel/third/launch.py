import numpy as np


def launch(cuda, window_peaks, values, n, threads):
    out = cuda.zeros(n, np.int32)
    blocks = (n + threads - 1) // threads
    cuda.launch(window_peaks, blocks, threads, (cuda.to_device(values), out, n))
    return out
