"""A spin lock with a fence after taking it and before releasing it, contended by one thread per
block, per warp, or by every lane. The last relies on independent thread scheduling, which
compute capability 7.0 and later guarantee.
"""

import numpy as np


def cases(rng):
    for label, n, every in [
        ("one_per_block", 13, 64),
        ("one_per_warp", 21, 32),
        ("every_lane", 75, 1),
    ]:
        x = rng.integers(1, 1000, n, dtype=np.int32)
        yield {
            "kernel": "spin_lock",
            "finding": None,
            "label": label,
            "grid": (-(-n * every // 64),),
            "block": (64,),
            "args": [x, np.int32(n), np.int32(every), np.zeros(1, np.int32), np.zeros(3, np.int32)],
            "expected": {3: np.zeros(1, np.int32), 4: np.array([n, x.sum(), x.max()], np.int32)},
        }
