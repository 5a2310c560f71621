"""Current hardware normally gives the right answer. The atomic is only block-scoped while
several blocks update the same balances, which the memory model counts as a data race.
"""

import numpy as np


def cases(rng):
    account = rng.integers(0, 10, 256, dtype=np.int32)
    account[::64] = 0
    amount = rng.integers(1, 500, 256, dtype=np.int32)
    want = np.bincount(account, amount, 10).astype(np.int32)

    def args():
        return [account.copy(), amount.copy(), np.zeros(10, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": "race",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (4,),
        "block": (64,),
        "args": args(),
        "finding": None,
        "expected": {2: want},
    }
