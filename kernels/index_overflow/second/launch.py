import numpy as np


def launch(cuda, picture_bytes, sides):
    sizes = cuda.zeros(sides.size, np.int64)
    cuda.launch(picture_bytes, 1, sides.size, (cuda.to_device(sides), sizes))
    return sizes
