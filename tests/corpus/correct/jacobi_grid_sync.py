"""Ping-pong relaxation in which blocks read what other blocks wrote in the previous sweep. Only
grid.sync() orders those accesses.
"""

import numpy as np


def cases(rng):
    h, w, sweeps = 29, 43, 7
    a = rng.uniform(0, 1, (h, w)).astype(np.float32)
    states = [a.astype(np.float64)]
    for _ in range(sweeps):
        u = states[-1]
        v = u.copy()
        v[1:-1, 1:-1] = 0.25 * (u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1])
        states.append(v)
    yield {
        "kernel": "jacobi_grid_sync",
        "finding": None,
        "label": "seven_sweeps",
        "grid": (6,),
        "block": (96,),
        "cooperative": True,
        "args": [a, np.zeros_like(a), np.int32(h), np.int32(w), np.int32(sweeps)],
        "expected": {0: states[-2].astype(np.float32), 1: states[-1].astype(np.float32)},
        "rtol": 1e-5,
        "atol": 1e-6,
    }
