"""The usual first attempt at curing a lost update: volatile makes nothing atomic."""

import numpy as np


def cases(rng):
    x = rng.integers(1, 100, 4 * 64, dtype=np.int32)
    for name, finding in (("broken", "race"), ("fixed", None)):
        yield {
            "kernel": name,
            "label": name,
            "grid": (4,),
            "block": (64,),
            "args": [x, np.zeros(1, np.int32)],
            "finding": finding,
            "expected": {1: [x.sum()]},
        }
