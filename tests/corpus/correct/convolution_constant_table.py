"""2-D filtering with clamped borders and a shared halo. The asymmetric weights come from a
__constant__ initialiser.
"""

import numpy as np

WEIGHTS = np.array(
    [
        [0.01, 0.02, 0.03, 0.04, 0.05],
        [-0.06, 0.07, 0.08, 0.09, 0.10],
        [0.11, -0.12, 0.50, 0.14, 0.15],
        [0.16, 0.17, -0.18, 0.19, 0.20],
        [0.21, 0.22, 0.23, -0.24, 0.25],
    ],
    np.float32,
)


def cases(rng):
    h, w = 37, 50
    img = rng.uniform(0, 1, (h, w)).astype(np.float32)
    p = np.pad(img.astype(np.float64), 2, mode="edge")
    ref = sum(WEIGHTS[j, i] * p[j : j + h, i : i + w] for j in range(5) for i in range(5)).astype(
        np.float32
    )
    yield {
        "kernel": "convolution_constant_table",
        "finding": None,
        "label": "ragged",
        "grid": (4, 3),
        "block": (16, 16),
        "args": [img, np.zeros_like(img), np.int32(h), np.int32(w)],
        "expected": {1: ref},
        "rtol": 1e-5,
        "atol": 1e-5,
    }
