"""The lab on a learner's own kernel."""

import numpy as np
import pytest

from cuda_pitfalls import UsageError, explore
from cuda_pitfalls.explain.launch_diagrams import coverage_map
from tests.test_export import build_and_run

C_TYPES = {"i4": "int", "i8": "long long", "f2": "__half", "f4": "float", "f8": "double"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "MyKernel.cu"


def write(path, body, dtype="i4"):
    head = "#include <cuda_fp16.h>" if dtype == "f2" else ""
    path.write_text(
        f"{head}\n__global__ void k({C_TYPES[dtype]}* out) {{ int i = threadIdx.x; {body} }}"
    )


def lab_of(path, body, expected, dtype="i4", **options):
    def launch(cuda, k):
        size = np.size(expected)
        cuda.launch(k, 1, size or 1, (out := cuda.zeros(size, dtype),))
        return out

    write(path, body, dtype)
    return explore(path, launch, lambda: expected, **{"on": "simulator", **options})


COMPARISONS = [
    ("i4", "999995", 10**6, {}, False),
    ("i4", "999995", 10**6, {"tolerance": 1e-5}, True),
    ("i8", "(1ll << 60) + 1", 2**60, {}, False),
    ("f4", "0", 3e-7, {}, False),
    ("f4", "3e-7f", 3e-7, {}, True),
    ("f4", "1000.001f", 1000, {}, True),
    ("f4", "1000.1f", 1000, {}, False),
    ("f4", "1e-7f", 0.0, {}, True),
    ("f4", "1000.001f", 1000, {"tolerance": 0}, False),
    ("f4", "NAN", np.nan, {"tolerance": 0}, True),
    ("f4", "NAN", 1, {}, False),
    ("f8", "1.1f", 1.1, {}, False),
    ("f8", "0.1 + 1e-15", 0.1, {}, True),
    ("f8", "INFINITY", np.inf, {}, True),
    ("f8", "1", np.inf, {}, False),
    ("f2", "0.1f", 0.1, {}, True),
    ("f2", "0.102f", 0.1, {}, False),
]


@pytest.mark.parametrize(("dtype", "value", "expected", "options", "passes"), COMPARISONS)
def test_how_near_a_value_must_be(path, dtype, value, expected, options, passes):
    lab = lab_of(path, f"out[i] = {value};", np.full(4, expected), dtype, **options)
    assert lab.check().passed == passes


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "value", "expected", "options", "passes"), COMPARISONS)
def test_an_exported_program_compares_alike(path, dtype, value, expected, options, passes):
    lab = lab_of(path, f"out[i] = {value};", np.full(4, expected), dtype, **options)
    said = build_and_run(lab.export(path.with_name("program.cu"))).stdout
    assert ("not compared" if dtype == "f2" else f"{0 if passes else 4} of 4 cells") in said


def test_a_saved_edit_is_what_runs_next(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    lab = lab_of(path.relative_to(path.parent), "out[i] = 1;", np.ones(4))
    assert not lab.panel.is_stale
    write(path, "out[i] = 2;")
    monkeypatch.chdir("/")
    assert (lab.check().passed, lab.source(), lab.panel.is_stale) == (False, path.read_text(), True)
    lab.panel.buttons["Run again"].click()
    assert "MyKernel.cu. On the simulator: 4 of 4 cells are wrong" in lab.panel.picture.value


def test_a_reference_that_works_in_place_does_not_do_the_kernels_work(path):
    def launch(cuda, k, x, threads=4):
        cuda.launch(k, 1, threads, (out := cuda.to_device(x),))
        return out

    def doubled(x):
        x *= 2
        return x

    write(path, "")
    lab = explore(path, launch, doubled, lambda: {"x": np.arange(4, dtype="i4")})
    assert not lab.check().passed
    write(path, "out[i] *= 2;")
    assert lab.check().passed


def test_a_knob_may_offer_any_values(path):
    lab = lab_of(path, "out[i] = 1;", np.ones(4), block=[(8, 8), (16, 4)], kind=[np.int32, None])
    assert lab.check().passed
    lab.panel.go_to({"block": (16, 4), "kind": None})
    assert lab.panel.result.knobs == {"block": (16, 4), "kind": None}
    with pytest.raises(UsageError, match=r"one of \(8, 8\), \(16, 4\), not array"):
        lab.run(block=np.array([8, 8]))


def test_two_values_that_differ_do_not_read_alike(path):
    lab = lab_of(path, "out[i] = 12345679;", np.array([12345678]))
    assert "is 12,345,679, and should be 12,345,678." in lab.panel.picture.value


@pytest.mark.parametrize(("size", "message"), [(0, "reference is empty"), (3, "has only 3")])
def test_a_reference_must_cover_the_output(path, size, message):
    def launch(cuda, k):
        cuda.launch(k, 1, 3, (out := cuda.zeros(4, np.int32),))
        return out

    write(path, "out[i] = 1;")
    with pytest.raises(UsageError, match=message):
        explore(path, launch, lambda: np.ones(size), on="simulator").check()


def test_patience_is_the_learners_to_give(path):
    body = "unsigned x = 0; for (int n = 0; n < 1000000; n++) x += n; out[i] = x != 0;"
    verdict = lab_of(path, body, np.ones(1), patience=1e-4).check()
    assert (verdict.finding.kind, "raise `patience`" in verdict.reason) == ("timeout", True)
    assert lab_of(path, body, np.ones(1)).check().passed


def test_a_pass_keeps_the_runs_notes(path):
    verdict = lab_of(path, "out[i] = 1; if (i) return; __syncthreads();", np.ones(4)).check()
    assert (verdict.passed, verdict.reason.count("Note: Some threads left")) == (True, 1)


def test_only_a_cell_that_nothing_wrote_is_drawn_so(path):
    assert coverage_map(lab_of(path, "atomicAdd(out + i, 2);", np.ones(4)).panel.result) is None
    diagram = coverage_map(lab_of(path, "if (i != 1) out[i] = 1;", np.ones(4)).panel.result)
    assert diagram.rows[0][1] == "*block 0|!no block|*block 0"


@pytest.mark.parametrize(
    ("expected", "options", "message"),
    [
        (np.ones(4), {"n": 5}, "rising range"),
        (np.ones(4), {"seed": [1]}, "cannot have one of these names"),
        (np.ones(4), {"tolerance": -1}, "`tolerance` must be a number, 0 or more"),
        (np.ones(4), {"on": "cpu"}, "'auto', 'gpu' or 'simulator'"),
        (np.ones(4), {"inputs": {}}, "`inputs` must be a function"),
        (np.ones(4), {"inputs": lambda m: {}, "n": [1]}, "asks for `m`, and can only have: rng, n"),
        (None, {}, "reference must be an array of numbers"),
    ],
)
def test_mistakes_are_named(path, expected, options, message):
    with pytest.raises(UsageError, match=message):
        lab_of(path, "", expected, **options).run()
