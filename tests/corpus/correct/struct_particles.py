"""A padded struct passed by value as a NumPy structured scalar, with a member array indexed at
run time. The input is a structured array, and the output structs are viewed as rows of six
floats.
"""

import numpy as np

SETTINGS = np.dtype(
    [
        ("dt", "f4"),
        ("drag", "f8"),
        ("gravity", "f4", 3),
        ("frozen_kind", "u1"),
        ("count", "i4"),
        ("report_axis", "i4"),
    ],
    align=True,
)
PARTICLE = np.dtype(
    [("pos", "f4", 3), ("vel", "f4", 3), ("charge", "i2"), ("kind", "u1")], align=True
)
assert (SETTINGS.itemsize, PARTICLE.itemsize) == (40, 28)


def cases(rng):
    n = 421
    settings = np.zeros(1, SETTINGS)
    settings[0] = (0.125, 0.03, (0.5, -9.75, 1.25), 2, n, 1)
    s = settings[0]
    p = np.zeros(n, PARTICLE)
    p["pos"], p["vel"] = rng.uniform(-5, 5, (2, n, 3))
    p["charge"], p["kind"] = rng.integers(-300, 300, n), rng.integers(0, 4, n)
    moving = (p["kind"] != 2)[:, None]
    vel = np.where(
        moving, p["vel"].astype(np.float64) * (1 - 0.03) + s["gravity"] * 0.125, p["vel"]
    )
    pos = np.where(moving, p["pos"] + vel * 0.125, p["pos"])
    yield {
        "kernel": "struct_particles",
        "finding": None,
        "label": "one_step",
        "grid": (4,),
        "block": (128,),
        "args": [s, p, np.zeros((n, 6), np.float32), np.zeros(n, np.float32)],
        "expected": {
            2: np.hstack([pos, vel]).astype(np.float32),
            3: (p["charge"] * -9.75).astype(np.float32),
        },
        "rtol": 1e-6,
        "atol": 2e-6,
    }
