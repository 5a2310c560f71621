"""The kernel stops with a misaligned address unless the width is a multiple of four. The
remainder at the end of a row is handled, but rows after the first do not start on a 16-byte
boundary.
"""

import numpy as np


def cases(rng):
    width = 23
    m = rng.integers(-50, 50, (64, width)).astype(np.float32)  # small integers: sums are exact

    def args():
        return [m.copy(), np.zeros(64, np.float32), np.int32(width)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": "misaligned",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (2,),
        "block": (32,),
        "args": args(),
        "finding": None,
        "expected": {1: m.sum(axis=1)},
    }
