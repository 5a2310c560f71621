"""The last-block reduction, with a fence on each side of an atomic ticket held in a __device__
variable. Plain reads of the partial sums are ordered by fence, atomic, fence and barrier;
further barriers sit under a block-uniform condition.
"""

import numpy as np


def cases(rng):
    for label, n in [("many_blocks", 4711), ("one_block", 100)]:
        x = rng.uniform(0.5, 1.5, n).astype(np.float32)
        part = np.add.reduceat(x.astype(np.float64), np.arange(0, n, 128))
        yield {
            "kernel": "reduce_last_block",
            "finding": None,
            "label": label,
            "grid": (len(part),),
            "block": (128,),
            "args": [x, np.zeros(len(part), np.float32), np.zeros(1, np.float32), np.int32(n)],
            "expected": {1: part.astype(np.float32), 2: np.array([part.sum()], np.float32)},
            "rtol": 1e-5,
            "atol": 0,
        }
