"""Dynamic shared memory carved into doubles and shorts, of exactly the size needed.
__syncthreads_count, _or and _and serve both as votes and as the only barrier between some
conflicting accesses.
"""

import numpy as np


def cases(rng):
    n, block = 300, 80
    x = rng.standard_normal(n)
    x[90] = x[130]  # a tie in block 1
    chunks = [x[i : i + block] for i in range(0, n, block)]
    stats = np.array([[(c < 0).sum(), len(np.unique(c)) == len(c)] for c in chunks], np.int32)
    yield {
        "kernel": "dynamic_shared_odd_even_sort",
        "finding": None,
        "label": "partial_warp",
        "grid": (len(chunks),),
        "block": (block,),
        "shared_mem": block * (8 + 2),
        "args": [x, np.zeros(n), np.zeros(n, np.int16), np.zeros_like(stats), np.int32(n)],
        "expected": {
            1: np.concatenate([np.sort(c) for c in chunks]),
            2: np.concatenate([np.argsort(c, kind="stable") for c in chunks]).astype(np.int16),
            3: stats,
        },
    }
