"""Small grids work and large ones hang. The barrier needs every block to be running at once,
and 8192 blocks exceed what a current GPU keeps resident (at most 32 per multiprocessor), so the
first ones wait for blocks that never start.
"""

import numpy as np


def cases(rng):
    n = 8192 * 4
    x = rng.integers(0, 1000, n, dtype=np.int32)

    def args():
        return [x.copy(), np.zeros_like(x), np.zeros_like(x), np.zeros(1, np.uint32), np.int32(n)]

    yield {
        "kernel": "double_then_reverse",
        "label": "broken",
        "grid": (8192,),
        "block": (4,),
        "args": args(),
        "finding": "deadlock",
        "may_hang": True,
    }
    yield {
        "kernel": "double_then_reverse",
        "label": "fixed",
        "grid": (8,),
        "block": (128,),
        "cooperative": True,
        "args": args(),
        "finding": None,
        "expected": {2: 2 * x[::-1]},
    }
    yield {
        "kernel": "double_then_reverse",
        "label": "fits_the_card",
        "grid": (100,),
        "block": (128,),
        "args": args(),
        "finding": None,
        "may_hang": True,
        "expected": {2: 2 * x[::-1]},
    }
