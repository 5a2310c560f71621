"""Runs the programs in `programs/`. Each gives its launch on its second line."""

import random
import re
from pathlib import Path

import numpy as np

from cuda_pitfalls import Kernel

FOLDER = Path(__file__).parent / "programs"
NAMES = sorted(path.stem for path in FOLDER.glob("*.cu"))
SIZE = 4096


def launch(name, on, seed=0):
    """Every kernel takes whole numbers from -1000 to 1000 and floats from -4 to 4, and two
    outputs.
    """
    path = FOLDER / f"{name}.cu"
    shape = path.read_text().splitlines()[1]
    blocks, threads = map(int, re.findall(r"\d+", shape)[:2])
    rng = random.Random(name)
    ints = np.array([rng.randint(-1000, 1000) for _ in range(SIZE)], np.int32)
    floats = np.array([rng.uniform(-4, 4) for _ in range(SIZE)], np.float32)
    args = ints, floats, np.zeros(SIZE, np.int32), np.zeros(SIZE, np.float32)
    return Kernel.from_file(path, "run")(
        blocks, threads, args, cooperative="cooperative" in shape, on=on, seed=seed
    )


def results(name, on, seed=0):
    run = launch(name, on, seed)
    assert run.error is None
    assert run.findings == []
    assert run.was_checked
    lines = np.array("\n".join(sorted(run.output.splitlines())))
    return {f"{name} ints": run.args[2], f"{name} floats": run.args[3], f"{name} output": lines}
