"""The counts are right only if local memory happens to hold zeros. The per-thread array is
incremented without being cleared first.
"""

import numpy as np


def cases(rng):
    width = 30
    digits = rng.integers(0, 10, (64, width), dtype=np.int32)
    want = (digits[:, :, None] == np.arange(10)).sum(axis=1).astype(np.int32)

    def args():
        return [digits.copy(), np.zeros((64, 10), np.int32), np.int32(width)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": "uninitialized",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": None,
        "expected": {1: want},
    }
