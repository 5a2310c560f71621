"""Small inputs work and larger ones fail to launch. The block takes the shape of the result,
and 48 by 25 is 1200 threads although each side alone is legal.
"""

import numpy as np


def cases(rng):
    h, w = 25, 48
    a = rng.integers(1, 100, h, dtype=np.int32)
    b = rng.integers(1, 100, w, dtype=np.int32)

    def args():
        return [a.copy(), b.copy(), np.zeros((h, w), np.int32), np.int32(h), np.int32(w)]

    yield {
        "kernel": "outer_product",
        "label": "broken",
        "grid": (1,),
        "block": (w, h),
        "args": args(),
        "finding": "invalid-launch",
    }
    yield {
        "kernel": "outer_product",
        "label": "fixed",
        "grid": (3, 2),
        "block": (16, 16),
        "args": args(),
        "finding": None,
        "expected": {2: np.outer(a, b)},
    }
