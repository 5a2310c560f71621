import numpy as np


def launch(cuda, darken, picture, size):
    out = cuda.zeros(picture.shape, np.float32)
    cuda.launch(darken, (size // 32, size // 32), (32, 32), (cuda.to_device(picture), out, size))
    return out
