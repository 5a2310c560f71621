"""Transpose with a padded tile. Edge tiles are only partly written, and only the written part
is read.
"""

import numpy as np


def cases(rng):
    rows, cols = 70, 107
    a = rng.standard_normal((rows, cols)).astype(np.float32)
    yield {
        "kernel": "transpose_padded",
        "finding": None,
        "label": "ragged",
        "grid": (4, 3),
        "block": (32, 8),
        "args": [a, np.zeros((cols, rows), np.float32), np.int32(rows), np.int32(cols)],
        "expected": {1: a.T.copy()},
    }
