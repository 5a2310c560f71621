import numpy as np


def launch(cuda, count_pixels, pixels, blocks, threads):
    bins = cuda.zeros(8, np.int32)
    cuda.launch(count_pixels, blocks, threads, (cuda.to_device(pixels), bins))
    return bins
