"""Tree reduction in dynamic shared memory. The last six levels are ordered by __syncwarp alone,
which is enough.
"""

import numpy as np


def cases(rng):
    n = 5003
    for block in (64, 256, 1024):
        x = rng.integers(-1000, 1000, n, dtype=np.int32)
        starts = np.arange(0, n, 2 * block)
        yield {
            "kernel": "reduce_tree",
            "finding": None,
            "label": f"block_{block}",
            "grid": (len(starts),),
            "block": (block,),
            "shared_mem": 4 * block,
            "args": [x, np.zeros(len(starts), np.int32), np.int32(n)],
            "expected": {1: np.add.reduceat(x, starts).astype(np.int32)},
        }
