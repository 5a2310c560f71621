"""Signed and unsigned 64-bit division, high products, clz, brev, byte_perm and funnel shifts on
operands of every magnitude. The reference uses Python integers; no divisor is zero and no
signed quotient overflows.
"""

import numpy as np


def signed(v, bits):
    return v - (1 << bits) if v >> (bits - 1) else v


def c_div(p, q):
    return abs(p) // abs(q) * (1 if (p < 0) == (q < 0) else -1)


def reverse(v, bits):
    return int(format(v, f"0{bits}b")[::-1], 2)


def cases(rng):
    n = 333
    a = rng.integers(0, 2**64, n, dtype=np.uint64) >> rng.choice([0, 0, 20, 40], n).astype(
        np.uint64
    )
    b = rng.integers(0, 2**64, n, dtype=np.uint64) >> rng.choice([0, 0, 17, 33, 55], n).astype(
        np.uint64
    )
    b[b == 0] = 1
    a[:4] = np.array([0, 2**64 - 1, 2**63, 2**64 - 7], np.uint64)
    b[:4] = np.array([5, 1, 3, 2**64 - 2], np.uint64)
    wide, narrow = np.zeros((8, n), np.uint64), np.zeros((10, n), np.uint32)
    for i, (p, q) in enumerate(zip(a.tolist(), b.tolist(), strict=False)):
        sp, sq, x, y = signed(p, 64), signed(q, 64), p % 2**32, q % 2**32
        pair = y << 32 | x
        permuted = sum((pair >> 8 * s & 255) << 8 * k for k, s in enumerate([5, 0, 7, 2]))
        w = [
            p // q,
            p % q,
            c_div(sp, sq),
            sp - c_div(sp, sq) * sq,
            p * q >> 64,
            sp * sq >> 64,
            reverse(p, 64),
            p % 1000000007,
        ]
        m = [
            x * y >> 32,
            signed(x, 32) * signed(y, 32) >> 32,
            32 - x.bit_length(),
            64 - q.bit_length(),
            reverse(x, 32),
            permuted,
            pair << (i & 31) >> 32,
            pair >> min(i % 40, 32),
            bin(p).count("1"),
            c_div(signed(x, 32), 7),
        ]
        wide[:, i] = np.array([v % 2**64 for v in w], np.uint64)
        narrow[:, i] = [v % 2**32 for v in m]
    yield {
        "kernel": "integer_bit_tricks",
        "finding": None,
        "label": "mixed_magnitudes",
        "grid": (3,),
        "block": (128,),
        "args": [a, b, np.zeros_like(wide), np.zeros_like(narrow), np.int32(n)],
        "expected": {2: wide, 3: narrow},
    }
