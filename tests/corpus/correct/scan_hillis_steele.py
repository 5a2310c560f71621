"""Double-buffered scan with one barrier per step and swapped shared pointers. One block size
leaves a partial warp at the barrier.
"""

import numpy as np


def cases(rng):
    n = 1111
    for block in (256, 100):
        x = rng.uniform(0.1, 1, n).astype(np.float32)
        ref = np.concatenate(
            [np.cumsum(x[i : i + block], dtype=np.float64) for i in range(0, n, block)]
        ).astype(np.float32)
        yield {
            "kernel": "scan_hillis_steele",
            "finding": None,
            "label": f"block_{block}",
            "grid": (-(-n // block),),
            "block": (block,),
            "args": [x, np.zeros_like(x), np.int32(n)],
            "expected": {1: ref},
            "rtol": 1e-5,
            "atol": 0,
        }
