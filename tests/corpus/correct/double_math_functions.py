"""sin, cos, pow, log, atan2, erf, exp, sqrt and division in double precision. The huge angles
take the slow argument reduction, with its table, local array and multi-word arithmetic.
"""

import math

import numpy as np


def cases(rng):
    n = 301
    for label, angle in [
        ("ordinary", rng.uniform(-20, 20, n)),
        ("huge_angles", rng.uniform(-1, 1, n) * 10.0 ** rng.integers(0, 23, n)),
    ]:
        x, y = rng.uniform(0.01, 10, n), rng.uniform(-4, 4, n)
        ref = np.stack(
            [
                np.sin(angle),
                np.cos(angle),
                x**y,
                np.log(x),
                np.arctan2(y, x - 5),
                np.array([math.erf(v) for v in y]),
                np.exp(y),
                np.sqrt(x) / (1 + np.abs(y)),
            ]
        )
        yield {
            "kernel": "double_math_functions",
            "finding": None,
            "label": label,
            "grid": (5,),
            "block": (64,),
            "args": [angle, x, y, np.zeros((8, n)), np.int32(n)],
            "expected": {3: ref},
            "rtol": 1e-13,
            "atol": 1e-15,
        }
