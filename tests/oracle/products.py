"""Runs the kernels in `modern_kernels/`. Each makes a matrix of floats from two of halves."""

from pathlib import Path

import numpy as np

from cuda_pitfalls import Kernel

FOLDER = Path(__file__).parent / "modern_kernels"
NAMES = ["attention", "double_buffered", "warp_tiled"]  # those for tensor cores, which are recorded
BY_ROWS = ["layer_norm", "softmax"]


def path(name):
    return FOLDER / f"{name}.cu"


def source(name):
    return path(name).read_text()


def shape(name, n=128):
    return n, 64 if name == "attention" else n


def grid(name, n=128):
    return n if name in BY_ROWS else (shape(name, n)[1] // 64, n // 64)


def arguments(name, n=128):
    a, b = np.random.RandomState(n).uniform(-2, 2, (2, *shape(name, n))).astype(np.float16)
    return a.copy(), b.copy(), np.zeros(a.shape, np.float32), np.int32(n)


def launch(name, on, seed=0, text=None, n=128):
    kernel = Kernel(text or source(name), "run")
    return kernel(grid(name, n), 128, arguments(name, n), on=on, seed=seed)


def _softmax(scores):
    weights = np.exp(scores)
    return weights / weights.sum(axis=1, keepdims=True)


def expected(name, a, b):
    a, b = a.astype(float), b.astype(float)
    if name == "attention":
        return _softmax(a @ b.T / 8) @ b
    if name == "softmax":
        return _softmax(a + b)
    if name == "layer_norm":
        centred = a - a.mean(axis=1, keepdims=True)
        return centred / np.sqrt(a.var(axis=1, keepdims=True) + 1e-5) * b[0] + b[1]
    return a @ b


def results(name, on, seed=0):
    run = launch(name, on, seed)
    assert (run.error, run.findings, run.was_checked) == (None, [], True)
    np.testing.assert_allclose(run.args[2], expected(name, *run.args[:2]), atol=2e-3)
    return {f"{name} product": run.args[2][::3]}
