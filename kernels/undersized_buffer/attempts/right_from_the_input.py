import numpy as np


def launch(cuda, keep_positive, values, blocks):
    on_device = cuda.to_device(values)
    per_block = cuda.malloc(len(values) // 32, np.int32)
    cursor = cuda.zeros(1, np.int32)
    kept = cuda.zeros(blocks * 32, np.int32)
    cuda.launch(keep_positive, blocks, 32, (on_device, per_block, cursor, kept))
    return cursor, kept
