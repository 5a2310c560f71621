"""Half the samples go missing, usually with no error. The bucket number keeps six bits of each
byte while the static shared table has only 32 entries.
"""

import numpy as np


def cases(rng):
    data = rng.integers(0, 256, 512, dtype=np.uint8)
    data[7] = 130
    want = np.bincount(data // 8, minlength=32).astype(np.int32)

    def args():
        return [data.copy(), np.zeros(32, np.int32)]

    yield {
        "kernel": "broken",
        "label": "broken",
        "grid": (4,),
        "block": (128,),
        "args": args(),
        "finding": "out-of-bounds",
    }
    yield {
        "kernel": "fixed",
        "label": "fixed",
        "grid": (4,),
        "block": (128,),
        "args": args(),
        "finding": None,
        "expected": {1: want},
    }
