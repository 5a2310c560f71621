import numpy as np


def launch(cuda, reserve, needs, blocks):
    cursor = cuda.zeros(1, np.int32)
    starts = cuda.zeros(blocks, np.int32)
    total = cuda.zeros(1, np.int32)
    cuda.launch(reserve, blocks, 32, (cuda.to_device(needs), cursor, starts, total))
    return cursor, total
