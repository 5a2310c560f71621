"""The classic polled flag. A cooperative launch keeps every block resident, so it cannot hang."""

import numpy as np


def cases(rng):
    x = rng.integers(1, 100, 24, dtype=np.int32)
    yield {
        "kernel": "volatile_flag_with_fences",
        "label": "24_blocks",
        "grid": (24,),
        "block": (1,),
        "cooperative": True,
        "args": [x, np.zeros_like(x), np.zeros_like(x)],
        "finding": None,
        "expected": {1: x.cumsum()},
    }
