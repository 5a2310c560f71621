"""Packed and scalar half arithmetic, comparison and conversions on an odd length. The reference
is exact in float64 and rounded once, as a fused multiply-add is, so the comparison is exact.
"""

import numpy as np


def cases(rng):
    n, a = 1001, np.float32(1.7)
    x = rng.uniform(-4, 4, n).astype(np.float16)
    y = rng.uniform(-4, 4, n).astype(np.float16)
    axpy = (float(np.float16(a)) * x.astype(np.float64) + y.astype(np.float64)).astype(np.float16)
    product = (x.astype(np.float64) * y.astype(np.float64)).astype(np.float16)
    yield {
        "kernel": "half_axpy_relu",
        "finding": None,
        "label": "odd_length",
        "grid": (4,),
        "block": (128,),
        "args": [a, x, y, np.zeros_like(x), np.zeros_like(x), np.zeros(n, np.float32), np.int32(n)],
        "expected": {3: axpy, 4: product, 5: np.maximum(axpy.astype(np.float32), np.float32(0))},
    }
