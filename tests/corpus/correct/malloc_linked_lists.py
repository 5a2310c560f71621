"""Device heap used rightly, to reverse decimal digits. Pointers pass through shared and heap
memory, nodes are freed by another thread after a barrier, and nothing leaks.
"""

import numpy as np


def cases(rng):
    n = 150
    x = (rng.integers(0, 10**5, n) // 10 ** rng.integers(0, 5, n)).astype(np.int32)
    ref = np.array([int(str(v)[::-1]) for v in x.tolist()], np.int32)
    yield {
        "kernel": "malloc_linked_lists",
        "finding": None,
        "label": "digit_lists",
        "grid": (3,),
        "block": (64,),
        "args": [x, np.full(n, -1, np.int32), np.int32(n)],
        "expected": {1: ref},
    }
