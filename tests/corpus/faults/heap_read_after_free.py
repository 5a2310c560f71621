"""The answer is usually right on hardware, since freed heap memory tends to keep its contents.
The buffer is released one line before its last read.
"""

import numpy as np


def cases(rng):
    width = 12
    x = rng.integers(0, 100, (64, width), dtype=np.int32)
    upto = rng.integers(0, width, 64, dtype=np.int32)
    want = x.cumsum(axis=1)[np.arange(64), upto].astype(np.int32)

    def args():
        return [x.copy(), upto.copy(), np.zeros(64, np.int32), np.int32(width)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": "out-of-bounds",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": None,
        "expected": {2: want},
    }
