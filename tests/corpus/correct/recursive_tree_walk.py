"""Divergent double recursion, with a pointer to the caller's local variable passed down. It is
at most eight calls deep, which fits the default device stack.
"""

import numpy as np


def cases(rng):
    n = 109
    value = rng.integers(0, 10**6, n, dtype=np.int32)
    folded, size = [1] * (2 * n + 1), [0] * (2 * n + 1)
    for i in reversed(range(n)):
        folded[i] = ((folded[2 * i + 1] * 3) ^ (folded[2 * i + 2] + int(value[i]))) % 2**32
        size[i] = 1 + size[2 * i + 1] + size[2 * i + 2]
    yield {
        "kernel": "recursive_tree_walk",
        "finding": None,
        "label": "incomplete_tree",
        "grid": (2,),
        "block": (64,),
        "args": [value, np.zeros(n, np.uint32), np.zeros(n, np.int32), np.int32(n)],
        "expected": {1: np.array(folded[:n], np.uint32), 2: np.array(size[:n], np.int32)},
    }
