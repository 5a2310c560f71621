import numpy as np


def launch(cuda, neighbours, values, blocks):
    out = cuda.zeros(values.shape, np.float32)
    cuda.launch(neighbours, blocks, 32, (cuda.to_device(values), out))
    return out
