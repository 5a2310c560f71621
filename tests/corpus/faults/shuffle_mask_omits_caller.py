"""Hardware often gives the right answer anyway. Both halves of the warp pass the mask of the
lower half, so lanes 16 to 31 call the shuffle without being named in it, which is undefined.
"""

import numpy as np


def cases(rng):
    x = rng.integers(1, 1000, (8, 16), dtype=np.int32)

    def args():
        return [x.copy(), np.zeros(8, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (2,),
        "block": (64,),
        "args": args(),
        "finding": "barrier-divergence",
        "may_hang": True,
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (2,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {1: x.sum(axis=1).astype(np.int32)},
    }
