"""A small overrun may go unnoticed on hardware and a large one faults. The launch still asks
for the shared bytes of a 200-wide input although rows are now 216 wide.
"""

import numpy as np


def cases(rng):
    width = 216
    src = rng.integers(0, 1000, (6, width), dtype=np.int32)

    def args():
        return [src.copy(), np.zeros_like(src), np.int32(width)]

    yield {
        "kernel": "mirror_rows",
        "label": "broken",
        "grid": (6,),
        "block": (64,),
        "shared_mem": 4 * 200,
        "args": args(),
        "finding": "out-of-bounds",
    }
    yield {
        "kernel": "mirror_rows",
        "label": "fixed",
        "grid": (6,),
        "block": (64,),
        "shared_mem": 4 * width,
        "args": args(),
        "finding": None,
        "expected": {1: src[:, ::-1].copy()},
    }
