import numpy as np


def launch(cuda, medians, values, blocks, threads, launches):
    on_device = cuda.to_device(values)
    out = cuda.zeros((blocks, threads), np.int32)
    for _ in range(launches):
        cuda.launch(medians, blocks, threads, (on_device, out))
    return out
