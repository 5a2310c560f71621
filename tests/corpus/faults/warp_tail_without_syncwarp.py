"""Current hardware almost always gives the right answer. The folding steps rely on volatile and
on the lanes of a warp moving in lockstep, which has not been guaranteed since Volta.
"""

import numpy as np


def cases(rng):
    x = rng.integers(-10000, 10000, (5, 64), dtype=np.int32)

    def args():
        return [x.copy(), np.zeros(5, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (5,),
        "block": (64,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (5,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {1: x.max(axis=1)},
    }
