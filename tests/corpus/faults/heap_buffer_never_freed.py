"""Results are right until, many launches later, the device heap runs out. Every thread
allocates a table and none frees it.
"""

import numpy as np


def cases(rng):
    entries = 10
    x = rng.integers(1, 100, 64, dtype=np.int32)
    which = rng.integers(0, entries, 64, dtype=np.int32)

    def args():
        return [x.copy(), which.copy(), np.zeros(64, np.int32), np.int32(entries)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": "leak",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": None,
        "expected": {2: x * which},
    }
