"""Vote, match and indexed shuffle under a mask taken from a ballot. The last warp with work is
partial, and its mask names only the lanes that take part.
"""

import numpy as np


def cases(rng):
    n = 1003
    key = rng.integers(0, 20, n, dtype=np.int32)
    rank, leader, votes = [], [], []
    for base in range(0, n, 32):
        w = key[base : base + 32]
        rank += list(np.cumsum(w & 1) - (w & 1))
        leader += [base + np.argmax(w == k) for k in w]
        votes.append(int((w == 0).any()) + 2 * int((w < 19).all()))
    yield {
        "kernel": "warp_vote_match",
        "finding": None,
        "label": "partial_last_warp",
        "grid": (11,),
        "block": (96,),
        "args": [
            key,
            np.int32(n),
            np.full(n, -1, np.int32),
            np.full(n, -1, np.int32),
            np.full(len(votes), -1, np.int32),
            np.zeros(20, np.int32),
        ],
        "expected": {
            2: np.array(rank, np.int32),
            3: np.array(leader, np.int32),
            4: np.array(votes, np.int32),
            5: np.bincount(key, minlength=20).astype(np.int32),
        },
    }
