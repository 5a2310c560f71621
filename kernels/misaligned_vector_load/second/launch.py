import numpy as np


def launch(cuda, read_numbers, records, rows, tag):
    numbers = cuda.zeros(rows, np.int32)
    cuda.launch(read_numbers, 1, rows, (cuda.to_device(records), numbers, tag))
    return numbers
