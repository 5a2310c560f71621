"""Rounding is no fault, and a missing term is."""

import numpy as np
import pytest

from cuda_pitfalls import explore

PRODUCT = """__global__ void k(const float* a, const float* b, float* out, int n) {
    float sum = 0;
    for (int j = FIRST; j < n; j++) sum += a[blockIdx.x * n + j] * b[j * 24 + threadIdx.x];
    out[blockIdx.x * 24 + threadIdx.x] = sum;
}"""
SUM = """__global__ void k(const float* a, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (FIRST <= i && i < n) atomicAdd(out, a[i]);
}"""
DRAWS = {
    "normal": lambda rng, shape: rng.standard_normal(shape, np.float32),
    "positive": lambda rng, shape: rng.random(shape, np.float32),
    "tiny": lambda rng, shape: rng.standard_normal(shape, np.float32) / 2**30,
    "huge": lambda rng, shape: rng.standard_normal(shape, np.float32) * 2**30,
}


def written(tmp_path, source, first):
    (path := tmp_path / "k.cu").write_text(source.replace("FIRST", str(first)))
    return path


def product(tmp_path, first, draw, n):
    def inputs(rng, n):
        return {"a": draw(rng, (24, n)), "b": draw(rng, (n, 24))}

    def launch(cuda, k, a, b, n):
        cuda.launch(k, 24, 24, (a, b, out := cuda.zeros((24, 24), np.float32), n))
        return out

    path = written(tmp_path, PRODUCT, first)
    return explore(path, launch, lambda a, b: a @ b, inputs, on="simulator", n=[n])


def total(tmp_path, first, draw, n, **options):
    def launch(cuda, k, a, n):
        cuda.launch(k, n // 256 + 1, 256, (a, out := cuda.zeros(1, np.float32), n))
        return out

    def inputs(rng, n):
        return {"a": draw(rng, n)}

    path = written(tmp_path, SUM, first)
    return explore(path, launch, lambda a: a.sum(), inputs, on="simulator", n=[n], **options)


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(("lab", "n"), [(product, 164), (product, 2000), (total, 10_000)])
def test_a_long_sum_passes_unless_a_term_is_missing(tmp_path, lab, n, draw):
    right = lab(tmp_path, 0, DRAWS[draw], n)
    assert (right.check().passed, right.run(seed=99).wrong_count) == (True, 0)
    assert not lab(tmp_path, 1, DRAWS[draw], n).check().passed


def test_what_could_be_rounding_is_said_to_be(tmp_path):
    def tenths(rng, n):
        return np.full(n, 0.1, np.float32)  # every error has the same sign

    lab = total(tmp_path, 0, tenths, 10_000)
    for text in (lab.check().reason, repr(lab.run())):
        assert (
            "could be rounding. If you find no fault, give `explore` a `tolerance`: 0.0001" in text
        )
    assert total(tmp_path, 0, tenths, 10_000, tolerance=1e-4).check().passed
    assert "rounding" not in total(tmp_path, 50, tenths, 10_000).check().reason


def test_one_large_cell_excuses_no_small_one(tmp_path):
    def launch(cuda, k, a):
        cuda.launch(k, 1, 2, (out := cuda.to_device(a),))
        return out

    path = written(tmp_path, "__global__ void k(float* a) { a[threadIdx.x] += 0.01f; }", 0)
    lab = explore(path, launch, lambda a: a, lambda: {"a": np.float32([1e9, 1])}, on="simulator")
    assert lab.run().wrong.tolist() == [False, True]
