"""Message passing between blocks by cuda::atomic_ref, made transitive by a barrier on each
side. The builder is whichever block arrives first, so the waiters never wait for a block that
has not started.
"""

import numpy as np


def cases(rng):
    n, size = 700, 150
    key = rng.integers(0, size, n, dtype=np.int32)
    table = (np.arange(size) ** 2 + 1).astype(np.int32)
    yield {
        "kernel": "atomic_ref_publish_table",
        "finding": None,
        "label": "eleven_blocks",
        "grid": (11,),
        "block": (64,),
        "args": [
            key,
            np.zeros(n, np.int32),
            np.int32(n),
            np.zeros(size, np.int32),
            np.int32(size),
            np.zeros(1, np.int32),
            np.zeros(1, np.int32),
        ],
        "expected": {1: table[key], 3: table, 5: np.array([11], np.int32), 6: np.ones(1, np.int32)},
    }
