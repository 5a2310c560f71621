"""Low row numbers work and high ones give an illegal address. Row number times row length is
computed in 32 bits and wraps before the slice's 64-bit starting offset is subtracted.
"""

import numpy as np


def cases(rng):
    width, first = 64, 2**26 - 20  # the slice straddles element 2**32
    part = rng.integers(0, 1000, (40, width), dtype=np.int32)
    pick = rng.integers(0, 40, 8)
    pick[:2] = 3, 33
    wanted = (first + pick).astype(np.uint32)

    def args():
        return [
            part.copy(),
            np.int64(first * width),
            wanted.copy(),
            np.zeros((8, width), np.int32),
            np.uint32(width),
        ]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (8,),
        "block": (64,),
        "args": args(),
        "finding": "out-of-bounds",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (8,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {3: part[pick]},
    }
