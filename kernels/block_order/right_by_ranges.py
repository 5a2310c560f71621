import numpy as np


def launch(cuda, repeat_pattern, blocks, threads, gap):
    n = blocks * threads
    distance = gap * threads
    cells = cuda.zeros(n, np.int64)
    starts = list(range(0, n, distance)) if gap else [0, 1]
    for first, end in zip(starts, [*starts[1:], n], strict=True):
        cuda.launch(repeat_pattern, (end - first) // 64 + 1, 64, (cells, first, end, distance))
    return cells
