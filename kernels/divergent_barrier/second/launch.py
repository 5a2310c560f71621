import numpy as np


def launch(cuda, add_all, values, n):
    result = cuda.zeros(1, np.int32)
    cuda.launch(add_all, 1, 64, (cuda.to_device(values), result, n))
    return result
