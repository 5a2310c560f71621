"""The kernel works for even n and stops with a misaligned address for odd n. The doubles are
carved out of the shared bytes directly after n ints.
"""

import numpy as np


def cases(rng):
    n = 45
    x = rng.random(n)
    order = rng.permutation(n).astype(np.int32)

    def args():
        return [x.copy(), order.copy(), np.zeros(n), np.int32(n)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (1,),
        "block": (64,),
        "shared_mem": 12 * n,
        "args": args(),
        "finding": "misaligned",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (1,),
        "block": (64,),
        "shared_mem": 12 * n,
        "args": args(),
        "finding": None,
        "expected": {2: x[order[::-1]]},
    }
