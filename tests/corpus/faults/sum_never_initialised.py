"""The unset value lives in a register, never in memory."""

import numpy as np


def cases(rng):
    x = rng.integers(1, 100, (48, 11)).astype(np.float32)
    for name, finding in (("broken", "uninitialized"), ("fixed", None)):
        yield {
            "kernel": name,
            "label": name,
            "grid": (1,),
            "block": (48,),
            "args": [x, np.zeros(48, np.float32), np.int32(11)],
            "finding": finding,
            "expected": {1: x.sum(1)},
        }
