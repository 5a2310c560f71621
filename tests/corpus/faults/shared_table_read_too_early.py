"""Outputs can differ between runs, though small launches often look right. Sixteen threads fill
the shared weights and all warps read them with no barrier in between. (A checker may also see
the early reads as uninitialised; the race is the cause.)
"""

import numpy as np


def cases(rng):
    x = rng.integers(-50, 50, 384 + 15, dtype=np.int32)
    weights = rng.integers(-9, 10, 16, dtype=np.int32)
    want = np.correlate(x, weights, "valid").astype(np.int32)

    def args():
        return [x.copy(), weights.copy(), np.zeros(384, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (3,),
        "block": (128,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (3,),
        "block": (128,),
        "args": args(),
        "finding": None,
        "expected": {2: want},
    }
