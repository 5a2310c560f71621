import numpy as np


def launch(cuda, append, items, blocks):
    length = cuda.zeros(1, np.int32)
    appended = cuda.zeros(blocks, np.int32)
    cuda.launch(append, blocks, 32, (cuda.to_device(items), length, appended))
    return length, appended
