"""The last block's sum is right only if shared memory happens to hold zeros. Threads past the
end of the input skip their store, but the tree still adds their cells.
"""

import numpy as np


def cases(rng):
    n = 3 * 64 + 41
    x = rng.integers(1, 100, n, dtype=np.int32)
    want = np.add.reduceat(x, np.arange(0, n, 64)).astype(np.int32)

    def args():
        return [x.copy(), np.zeros(4, np.int32), np.int32(n)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": "uninitialized",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {1: want},
    }
