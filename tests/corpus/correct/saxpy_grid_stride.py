"""A grid-stride loop that updates y in place. Runs with fewer threads than elements and with
more.
"""

import numpy as np


def cases(rng):
    for label, n, grid in [("many_per_thread", 10007, 6), ("idle_threads", 77, 3)]:
        x, y = rng.uniform(-1, 1, (2, n)).astype(np.float32)
        ref = (2.5 * x.astype(np.float64) + y).astype(np.float32)
        yield {
            "kernel": "saxpy_grid_stride",
            "finding": None,
            "label": label,
            "grid": (grid,),
            "block": (128,),
            "args": [np.int32(n), np.float32(2.5), x.copy(), y.copy()],
            "expected": {3: ref},
            "rtol": 1e-6,
            "atol": 1e-6,
        }
