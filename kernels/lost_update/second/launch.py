import numpy as np


def launch(cuda, find_brightest, pixels, blocks, threads):
    brightest = cuda.zeros(1, np.int32)
    cuda.launch(find_brightest, blocks, threads, (cuda.to_device(pixels), brightest))
    return brightest
