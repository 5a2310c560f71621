"""Tiles of 32 and of 8 threads, cg::reduce and a tile shuffle. Tiles of one warp shuffle under
different masks, and some skip the reduction.
"""

import numpy as np


def cases(rng):
    n = 1003
    x = rng.integers(-1000, 1000, n, dtype=np.int32)
    top = np.maximum.reduceat(x, np.arange(0, n, 8))
    sums = np.add.reduceat(x, np.arange(0, n, 128)).astype(np.int32)
    yield {
        "kernel": "cg_tile_reduce",
        "finding": None,
        "label": "ragged",
        "grid": (len(sums),),
        "block": (128,),
        "args": [x, np.zeros_like(top), np.zeros_like(sums), np.int32(n)],
        "expected": {1: top, 2: sums},
    }
