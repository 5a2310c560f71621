"""The overrun is known at compile time, so the optimiser deletes the accesses that a checker
would see.
"""

import numpy as np


def cases(rng):
    x = rng.integers(1, 100, 4 * 64 + 4, dtype=np.int32)
    launch = {"grid": (1,), "block": (64,), "expected": {1: x[:-4].reshape(64, 4).sum(1)}}
    yield dict(
        kernel="broken",
        label="broken",
        args=[x, np.zeros(64, np.int32)],
        finding="out-of-bounds",
        **launch,
    )
    yield dict(
        kernel="fixed", label="fixed", args=[x, np.zeros(64, np.int32)], finding=None, **launch
    )
