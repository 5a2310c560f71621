"""Short vectors work and long ones fail to launch. Staging the whole vector asks for 256 KiB of
shared memory per block, above the 48 KiB default and the opt-in limit of current GPUs; the fix
uses 8 KiB pieces.
"""

import numpy as np


def cases(rng):
    n = 65536
    x = rng.integers(0, 10**6, n, dtype=np.int32)

    def args(piece):
        return [x.copy(), np.zeros_like(x), np.int32(n), np.int32(piece)]

    yield {
        "kernel": "reverse_in_pieces",
        "label": "broken",
        "grid": (1,),
        "block": (128,),
        "shared_mem": 4 * n,
        "args": args(n),
        "finding": "invalid-launch",
    }
    yield {
        "kernel": "reverse_in_pieces",
        "label": "fixed",
        "grid": (32,),
        "block": (128,),
        "shared_mem": 4 * 2048,
        "args": args(2048),
        "finding": None,
        "expected": {1: x[::-1].copy()},
    }
