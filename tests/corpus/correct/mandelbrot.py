"""A heavily divergent loop on a 2-D grid with 16-bit stores. Every operation is rounded
separately, so the counts equal float32 NumPy exactly.
"""

import numpy as np


def cases(rng):
    w, h, max_iter = 75, 53, 100
    x0, y0, step = np.float32(-2.1 + rng.uniform(0, 0.05)), np.float32(-1.05), np.float32(0.04)
    cr, ci = np.meshgrid(
        x0 + np.arange(w, dtype=np.float32) * step, y0 + np.arange(h, dtype=np.float32) * step
    )
    zr, zi = np.zeros_like(cr), np.zeros_like(cr)
    counts, alive = np.zeros((h, w), np.uint16), np.ones((h, w), bool)
    for _ in range(max_iter):
        rr, ii = zr * zr, zi * zi
        alive &= rr + ii <= 4
        zr, zi = np.where(alive, rr - ii + cr, zr), np.where(alive, (zr + zr) * zi + ci, zi)
        counts += alive
    yield {
        "kernel": "mandelbrot",
        "finding": None,
        "label": "whole_set",
        "grid": (5, 7),
        "block": (16, 8),
        "args": [
            np.zeros((h, w), np.uint16),
            np.int32(w),
            np.int32(h),
            x0,
            y0,
            step,
            np.int32(max_iter),
        ],
        "expected": {0: counts},
    }
