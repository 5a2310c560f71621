"""The answer is right in all but extremely rare runs. Writers fence before they bump the
counter, but the last block has no fence after it, so its plain loads are not ordered after the
other blocks' stores.
"""

import numpy as np


def cases(rng):
    x = rng.integers(1, 1000, (12, 32), dtype=np.int32)
    sub = x.sum(axis=1).astype(np.int32)

    def args():
        return [x.copy(), np.zeros(12, np.int32), np.zeros(1, np.int32), np.zeros(1, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (12,),
        "block": (32,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (12,),
        "block": (32,),
        "args": args(),
        "finding": None,
        "expected": {1: sub, 3: np.array([x.sum()], np.int32)},
    }
