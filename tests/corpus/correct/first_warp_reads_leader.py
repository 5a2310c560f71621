"""The optimiser loads `first` in every warp and selects afterwards: a race in the PTX that the
source does not have.
"""

import numpy as np


def cases(rng):
    x = rng.integers(1, 1000, 128, dtype=np.int32)
    yield {
        "kernel": "first_warp_reads_leader",
        "label": "128_threads",
        "grid": (1,),
        "block": (128,),
        "args": [x, np.zeros_like(x)],
        "finding": None,
        "expected": {1: np.where(np.arange(128) < 32, x[0], x)},
    }
