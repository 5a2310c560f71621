"""The textbook tiled matrix product on a 2-D grid. Edge tiles are padded with zeros, and there
are two barriers per tile.
"""

import numpy as np


def cases(rng):
    for label, (m, k, n) in [("ragged", (45, 53, 37)), ("smaller_than_a_tile", (3, 5, 7))]:
        a = rng.uniform(-1, 1, (m, k)).astype(np.float32)
        b = rng.uniform(-1, 1, (k, n)).astype(np.float32)
        ref = (a.astype(np.float64) @ b.astype(np.float64)).astype(np.float32)
        yield {
            "kernel": "matmul_tiled_ragged",
            "finding": None,
            "label": label,
            "grid": (-(-n // 16), -(-m // 16)),
            "block": (16, 16),
            "args": [a, b, np.full((m, n), 99, np.float32), np.int32(m), np.int32(k), np.int32(n)],
            "expected": {2: ref},
            "rtol": 1e-5,
            "atol": 2e-5,
        }
