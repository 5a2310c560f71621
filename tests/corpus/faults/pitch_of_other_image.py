"""It works only at widths where both images happen to have the same number of elements per
padded row. One flat index, built from the byte image's pitch, is also used for the float image
and runs past its end.
"""

import numpy as np


def cases(rng):
    w, h = 200, 10
    stencil = rng.integers(0, 2, (h, 512), dtype=np.uint8)  # pitch 512 bytes
    stencil[h - 1, 0] = 1
    image = rng.integers(1, 100, (h, 256)).astype(np.float32)  # pitch 1024 bytes
    want = image.copy()
    want[:, :w][stencil[:, :w] != 0] = 0

    def args():
        return [
            stencil.copy(),
            np.int32(512),
            image.copy(),
            np.int32(1024),
            np.int32(w),
            np.int32(h),
        ]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (7, 3),
        "block": (32, 4),
        "args": args(),
        "finding": "out-of-bounds",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (7, 3),
        "block": (32, 4),
        "args": args(),
        "finding": None,
        "expected": {2: want},
    }
