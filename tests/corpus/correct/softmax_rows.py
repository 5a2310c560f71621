"""Row softmax with butterfly shuffles, in an accurate and a fast-intrinsic form. Rows have
large offsets, so the maximum has to be subtracted.
"""

import numpy as np


def cases(rng):
    rows, cols = 23, 157
    for label, fast in [("expf", 0), ("fast_intrinsics", 1)]:
        x = (rng.uniform(-8, 8, (rows, cols)) + rng.uniform(-200, 200, (rows, 1))).astype(
            np.float32
        )
        e = np.exp(x.astype(np.float64) - x.max(axis=1, keepdims=True))
        ref = (e / e.sum(axis=1, keepdims=True)).astype(np.float32)
        yield {
            "kernel": "softmax_rows",
            "finding": None,
            "label": label,
            "grid": (6,),
            "block": (32, 4),
            "args": [x, np.zeros_like(x), np.int32(rows), np.int32(cols), np.int32(fast)],
            "expected": {1: ref},
            "rtol": 2e-5,
            "atol": 0,
        }
