"""One tile always works and several usually do. The loop has a barrier after loading a tile but
none after using it, so a fast warp can overwrite sites that a slow warp still needs.
"""

import numpy as np


def cases(rng):
    points = rng.integers(0, 1000, 128, dtype=np.int32)
    sites = rng.integers(0, 1000, 3 * 64, dtype=np.int32)
    want = np.abs(points[:, None] - sites).sum(axis=1).astype(np.int32)

    def args():
        return [points.copy(), sites.copy(), np.zeros(128, np.int32), np.int32(3)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (2,),
        "block": (64,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (2,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {2: want},
    }
