"""Shared-memory atomics between plain writes and plain reads, separated by barriers. The skewed
case makes many lanes of a warp hit one bin.
"""

import numpy as np


def cases(rng):
    n = 20011
    for label, data in [
        ("uniform", rng.integers(0, 256, n, dtype=np.uint8)),
        ("skewed", rng.integers(200, 203, n, dtype=np.uint8)),
    ]:
        yield {
            "kernel": "histogram_privatised",
            "finding": None,
            "label": label,
            "grid": (9,),
            "block": (96,),
            "args": [data, np.zeros(256, np.uint32), np.int32(n)],
            "expected": {1: np.bincount(data, minlength=256).astype(np.uint32)},
        }
