"""A __device__ counter that hands out each item once, an initialised __device__ variable, an
assert that holds, and printf with mixed argument types. It prints exactly one line: item 42:
start 27, 111 steps (long), peak 9232, ratio 341.93
"""

import numpy as np


def collatz_steps(v):
    count = 0
    while v != 1 and count < 500:
        v, count = 3 * v + 1 if v % 2 else v // 2, count + 1
    return count


def cases(rng):
    n = 333
    start = rng.integers(1, 5000, n, dtype=np.int32)
    start[42] = 27
    ref = np.array([collatz_steps(v) for v in start.tolist()], np.int32)
    yield {
        "kernel": "printf_work_counter",
        "finding": None,
        "label": "one_line",
        "grid": (6,),
        "block": (64,),
        "args": [start, np.full(n, -1, np.int32), np.int32(n), np.int32(42)],
        "expected": {1: ref},
    }
