"""The totals come out far too small and vary between runs. Every thread adds to the same three
global cells with a plain read, add and write.
"""

import numpy as np


def cases(rng):
    xyz = rng.integers(1, 100, (256, 3), dtype=np.int32)
    mass = rng.integers(1, 10, 256, dtype=np.int32)

    def args():
        return [xyz.copy(), mass.copy(), np.zeros(3, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {2: mass @ xyz},
    }
