"""Partly filled rows can hang the block or give a wrong total. Only threads inside the row's
length reach the inner barrier, while the others go straight on to the next one.
"""

import numpy as np


def cases(rng):
    x = rng.integers(1, 50, (4, 64), dtype=np.int32)
    used = rng.integers(5, 60, 4, dtype=np.int32)
    want = np.array([row[:k] @ row[:k][::-1] for row, k in zip(x, used, strict=False)], np.int32)

    def args():
        return [x.copy(), used.copy(), np.zeros(4, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": "barrier-divergence",
        "may_hang": True,
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {2: want},
    }
