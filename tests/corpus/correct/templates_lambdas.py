"""Function templates, a functor, lambdas that capture by value and by reference, and
__launch_bounds__. Each instantiation has its own shared array, one of them of structs.
"""

import numpy as np


def cases(rng):
    rows, cols = 9, 211
    x = (rng.integers(-60, 60, (rows, cols)) / 8).astype(np.float32)
    yield {
        "kernel": "templates_lambdas",
        "finding": None,
        "label": "rows_with_ties",
        "grid": (rows,),
        "block": (64,),
        "args": [
            x,
            np.int32(cols),
            np.float32(1.5),
            np.zeros(rows),
            np.zeros(rows, np.int32),
            np.zeros(rows, np.int32),
        ],
        "expected": {
            3: np.sqrt((x.astype(np.float64) ** 2).sum(axis=1)),
            4: (x > 1.5).sum(axis=1).astype(np.int32),
            5: x.argmax(axis=1).astype(np.int32),
        },
        "rtol": 1e-14,
        "atol": 0,
    }
