"""The totals are usually right, but a block can pick up a stale carry. The flag is atomic, yet
no fence orders the plain store before it or the plain load after it. Ticket order makes both
versions terminate.
"""

import numpy as np


def cases(rng):
    x = rng.integers(1, 100, (8, 32), dtype=np.int32)
    want = x.sum(axis=1).cumsum().astype(np.int32)

    def args():
        return [x.copy(), np.zeros(8, np.int32), np.zeros(8, np.int32), np.zeros(1, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (8,),
        "block": (32,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (8,),
        "block": (32,),
        "args": args(),
        "finding": None,
        "expected": {1: want},
    }
