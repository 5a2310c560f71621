"""The result is normally right on hardware, because the overrun lands in allocation padding.
The grid is rounded up to whole blocks and the 24 spare threads read and write past the end.
"""

import numpy as np


def cases(rng):
    n = 1000
    v = rng.integers(-99, 100, n, dtype=np.int32)

    def args():
        return [v.copy(), np.int32(n)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (4,),
        "block": (256,),
        "args": args(),
        "finding": "out-of-bounds",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (4,),
        "block": (256,),
        "args": args(),
        "finding": None,
        "expected": {0: np.maximum(v, 0)},
    }
