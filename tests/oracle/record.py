"""Records what a real GPU computes: `python -m tests.oracle.record [FILE]`."""

import sys
from pathlib import Path

import numpy as np

from cuda_pitfalls.gpu.pool import find_gpu
from tests.oracle import launches, matrices, opcodes, products

RECORDING = Path(__file__).parent / "recorded.npz"


def record(path):
    gpu = find_gpu()
    values = {"card": np.array(f"{gpu.card.name}, {gpu.driver}")}
    for family in opcodes.FAMILIES:
        values |= opcodes.results(family, "gpu")
    for family in matrices.FAMILIES:
        values |= matrices.results(family, "gpu")
    for name in products.NAMES:
        values |= products.results(name, "gpu")
    for name in launches.NAMES:
        values |= launches.results(name, "gpu")
    np.savez_compressed(path, **values)


if __name__ == "__main__":
    record(sys.argv[1] if sys.argv[1:] else RECORDING)
