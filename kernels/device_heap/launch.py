import numpy as np


def launch(cuda, count_per_block, values, blocks, threads, launches):
    on_device = cuda.to_device(values)
    counts = cuda.zeros((blocks, 8), np.int32)
    for _ in range(launches):
        cuda.launch(count_per_block, blocks, threads, (on_device, counts))
    return counts
