import numpy as np


def launch(cuda, twice, values, n, stride, offset):
    out = cuda.zeros(n, np.float32)
    blocks = (n + 128 * stride - 1) // (128 * stride)
    cuda.launch(twice, blocks, 128, (cuda.to_device(values), out, n, stride, offset))
    return out
