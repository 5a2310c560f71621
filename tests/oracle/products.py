"""Runs the kernels in `tensor_kernels/`. Each makes a matrix of floats from two of halves."""

from pathlib import Path

import numpy as np

from cuda_pitfalls import Kernel

FOLDER = Path(__file__).parent / "tensor_kernels"
NAMES = sorted(path.stem for path in FOLDER.glob("*.cu"))


def source(name):
    return (FOLDER / f"{name}.cu").read_text()


def launch(name, on, seed=0, text=None, n=128):
    width = 64 if name == "attention" else n
    a, b = np.random.RandomState(n).uniform(-2, 2, (2, n, width)).astype(np.float16)
    args = a.copy(), b.copy(), np.zeros((n, width), np.float32), np.int32(n)
    return Kernel(text or source(name), "run")((width // 64, n // 64), 128, args, on=on, seed=seed)


def expected(name, run):
    a, b = (each.astype(float) for each in run.args[:2])
    if name != "attention":
        return a @ b
    weights = np.exp(a @ b.T / 8)
    return weights / weights.sum(axis=1, keepdims=True) @ b


def results(name, on, seed=0):
    run = launch(name, on, seed)
    assert (run.error, run.findings, run.was_checked) == (None, [], True)
    np.testing.assert_allclose(run.args[2], expected(name, run), atol=2e-3)
    return {f"{name} product": run.args[2][::3]}
