"""Copying a struct copies its padding, which is no use of an unset value."""

import numpy as np


def cases(rng):
    x = rng.integers(-99, 99, 64).astype(np.float32)
    yield {
        "kernel": "padded_struct_copy",
        "label": "64_records",
        "grid": (1,),
        "block": (64,),
        "args": [x, np.zeros_like(x)],
        "finding": None,
        "expected": {1: x[::-1]},
    }
