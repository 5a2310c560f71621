"""Arguments of `Kernel` and `Host` arrive as they were given."""

import gc
import subprocess
import weakref

import numpy as np
import pytest

from cuda_pitfalls import ArgumentError, Host, Kernel, UsageError, export
from tests.helpers import found

SOURCE = """#include <cuda_bf16.h>
struct Size { short rows; int columns[2]; };
struct View : Size { const float* data; float4 by; };
struct Node { Node* next; int value; };
struct Only { float* data; };
__global__ void shift(const float* from, float* to) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void spread(View v, float* to) { to[0] = v.data[v.columns[1]] * v.by.w + v.rows; }
__global__ void rows(float** row) { row[threadIdx.x][1] += threadIdx.x + 1; }
__global__ void onlys(Only first, Only* rest) { first.data[0] = rest[1].data[0]; }
__global__ void walk(Node* node, int* sum) { for (; node; node = node->next) *sum += node->value; }
__global__ void brain(__nv_bfloat16* x, __nv_bfloat16 by) { x[0] = x[0] * by; }
__global__ void wide(float4* x) { x[0].w = 1; }
__global__ void roomy(int* out) { extern __shared__ int s[]; s[15000] = 7; *out = s[15000]; }
"""


def kernel(name):
    return Kernel(SOURCE, name)


def floats(count=8):
    return np.arange(count, dtype="f4")


@pytest.mark.parametrize(
    ("x", "seen", "note"),
    [
        (floats()[::2], [0, 1, 2, 3], "not contiguous"),
        (np.asfortranarray(floats(4).reshape(2, 2)), [0, 2, 1, 3], "Fortran order"),
        (floats()[3:7], [3, 4, 5, 6], None),
    ],
)
def test_an_array_arrives_as_it_lies_and_a_note_says_if_that_is_not_c_order(x, seen, note, on):
    run = kernel("shift")(1, 4, (x, np.zeros(4, "f4")), on=on)
    assert (run.args[0].tolist(), run.args[1].tolist()) == (x.tolist(), seen)
    assert [note in each for each in run.notes] == [True] * bool(note)


def test_an_empty_array_is_one_too(on):
    run = kernel("wide")(0, 1, (floats(0),), on=on)
    assert run.args[0].shape == (0,)


def test_a_copy_keeps_fortran_order(on):
    cuda, x = Host(), np.asfortranarray(floats(6).reshape(2, 3))
    there, out = cuda.to_device(x), cuda.zeros(6, "f4")
    cuda.launch_raw(kernel("shift"), 1, 6, (there, out))
    run = cuda.run(on)
    assert (there.after(run).tolist(), out.after(run).tolist()) == (x.tolist(), [0, 3, 1, 4, 2, 5])
    assert "Fortran" in run.notes[0]


def test_views_of_one_array_share_memory_and_a_lone_slice_has_its_own_ends():
    x = floats(65)
    assert found(kernel("shift")(1, 64, (x[:-1], x[1:]), on="simulator")) == [("race", 6)]
    assert kernel("shift")(1, 5, (floats(), x[:4]), on="simulator").findings[0].index == 4
    with pytest.raises(ArgumentError, match="outside the memory"):
        kernel("shift")(1, 1, (np.lib.stride_tricks.as_strided(x, (2,), (2**40,)), x))


@pytest.mark.parametrize("seed", range(3))
def test_launches_on_any_slices_do_what_numpy_does(seed, on):
    rng, cuda, x = np.random.default_rng(seed), Host(), floats(64)
    expected, shift = x.copy(), kernel("shift")
    for one, other in 4 * rng.permutation(16).reshape(8, 2):
        cuda.launch(shift, 1, 4, (x[one : one + 4], x[other : other + 4]))
        expected[other : other + 4] = expected[one : one + 4]
        assert cuda.synchronize() is None
    cuda.launch(shift, 1, 1, (x, np.zeros(1, "f4")))
    run = cuda.run(on)
    assert (run.args[0].tolist(), run.findings) == (expected.tolist(), [])


def pointer_runs(on):
    view = {"rows": 1, "columns": (0, 3), "data": floats()[2:], "by": (0, 0, 0, 2.5)}
    table, chain = floats().reshape(2, 4), [([([(None, 4)], 2)], 1)]
    return [
        kernel("spread")(1, 1, (view, floats(1)), on=on),
        kernel("rows")(1, 2, (list(table),), on=on),
        kernel("onlys")(1, 1, ((floats(1),), [(None,), {"data": floats()[5:]}]), on=on),
        kernel("walk")(1, 1, (chain, np.zeros(1, "i4")), on=on),
    ]


def test_structs_and_tables_hold_pointers(on):
    spread, rows, onlys, walk = runs = pointer_runs(on)
    assert [(each.findings, each.error) for each in runs] == [([], None)] * 4
    assert (spread.args[1][0], onlys.args[0][0][0], walk.args[1][0]) == (13.5, 5, 7)
    assert [each.tolist() for each in rows.args[0]] == [[0, 2, 2, 3], [4, 7, 6, 7]]


@pytest.mark.gpu
def test_their_exports_run(tmp_path):
    from tests.test_export import build

    for run in pointer_runs("simulator"):
        build(export(run, tmp_path / "out.cu", overwrite=True))
        subprocess.run(["./a.out"], cwd=tmp_path, check=True)


def test_accesses_through_such_pointers_are_checked():
    x = floats()
    assert found(kernel("rows")(1, 2, ([x, x],), on="simulator")) == [("race", 8)]
    assert found(kernel("rows")(1, 1, ([floats(1)],), on="simulator")) == [("out-of-bounds", 8)]
    view = {"data": x, "columns": [0, 8]}
    assert found(kernel("spread")(1, 1, (view, floats()), on="simulator")) == [("out-of-bounds", 7)]


def test_bfloat16_is_given_as_its_bits_or_as_a_number(on):
    bits = (np.float32([3]).view(np.uint32) >> 16).astype(np.uint16)
    run = kernel("brain")(1, 1, (bits, 1.5), on=on)
    assert (run.args[0].astype(np.uint32) << 16).view(np.float32).tolist() == [4.5]


@pytest.mark.parametrize(
    ("name", "args", "words"),
    [
        ("brain", (np.zeros(1, "f2"), 1), "array of bfloat16.*Give its bits"),
        ("wide", (np.zeros(4),), "array of float32, and got one of float64"),
        ("rows", (floats(),), "Give a list of arrays"),
        ("rows", ([np.zeros(2)],), r"`float\* row\[0\]` needs an array of float32"),
        ("rows", (3,), "needs a list of arrays"),
        ("spread", ({"date": floats()}, floats()), "members: rows, columns, data, by. It got date"),
        ("spread", ((1, 2), floats()), "It got 2 values"),
        ("spread", ({"columns": 1}, floats()), "v.columns` needs a list of 2 elements"),
        ("spread", (1, floats()), "a tuple or a dict of its members"),
    ],
)
def test_what_does_not_fit_is_refused_with_advice(name, args, words):
    with pytest.raises(ArgumentError, match=words):
        kernel(name)(1, 1, args)


def test_an_array_cannot_grow_under_a_table():
    cuda, x = Host(), floats()
    cuda.launch(kernel("rows"), 1, 1, ([x[4:]],))
    with pytest.raises(UsageError, match="to_device"):
        cuda.launch(kernel("shift"), 1, 1, (x, floats()))


def test_more_shared_memory_is_asked_for_as_the_refusal_says(on):
    roomy, args = kernel("roomy"), (np.zeros(1, "i4"),)
    refused = roomy(1, 1, args, 64000, on=on)
    assert "`kernel.max_dynamic_shared_size_bytes = 64000`" in refused.findings[0].message
    roomy.max_dynamic_shared_size_bytes = 64000
    run = roomy(1, 1, args, 64000, on=on)
    assert (run.error, run.findings, run.args[0][0]) == (None, [], 7)
    roomy.max_dynamic_shared_size_bytes = 10**6
    assert "no block more than" in roomy(1, 1, args, 10**6, on=on).findings[0].message
    assert kernel("roomy")(1, 1, args, 64000, on=on).error == refused.error is not None


def test_a_host_says_that_main_was_left_out():
    cuda = Host()
    cuda.launch(Kernel("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }", "k"), 1, 1, ())
    assert ["main" in note for note in cuda.run("simulator").notes] == [True]


COPY4 = """__global__ void k(const float* s, const float4* x, float4* y) {
    y[threadIdx.x] = x[threadIdx.x];
    y[threadIdx.x].w = *s;
}"""


def test_an_aligned_view_beside_one_that_is_not_runs(on):
    v = floats(80)
    run = Kernel(COPY4, "k")(1, 4, (v[1:2], v[4:20], v[64:]), on=on)
    assert (run.error, run.findings, run.args[2][:4].tolist()) == (None, [], [4, 5, 6, 1])


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(("x", "y", "blamed"), [(1, 32, "x"), (32, 2, "y"), (36, 65, "y")])
def test_a_view_is_as_aligned_as_in_its_whole_array(x, y, blamed, is_shared):
    v = floats(96)
    args = (floats(), v[x : x + 16], (v if is_shared else v.copy())[y : y + 16])
    (finding,) = Kernel(COPY4, "k")(1, 4, args, on="simulator").findings
    assert (finding.kind, finding.variable, finding.index) == ("misaligned", blamed, 0)


def test_a_finding_names_the_pointer_that_was_used():
    def message(name, threads, *args):
        return kernel(name)(1, threads, args, on="simulator").findings[0].message

    x = floats(65)
    assert "`to[4]` at line 6; the array has 4 " in message("shift", 5, x[:8], x[9:13])
    assert "`from[8]`" in message("shift", 9, x[9:17], x[:9])
    assert "`row[1][1]`" in message("rows", 2, [floats(), floats(1)])
    assert "`v.data[-1]`" in message("spread", 1, {"data": x[3:], "columns": [0, -1]}, floats())


def export_of_views(folder):
    v = floats(80)
    run = Kernel(COPY4, "k")(1, 4, (v[1:2], v[4:20], v[64:]), on="simulator")
    return export(run, folder / "views.cu")


def test_an_export_keeps_a_views_alignment(tmp_path):
    text = export_of_views(tmp_path).read_text()
    assert "d_s = (float*)((char*)d_s + 4);" in text
    assert "cudaFree((char*)d_s - 4)" in text


@pytest.mark.gpu
def test_that_export_runs(tmp_path):
    from tests.test_export import build_and_run

    assert build_and_run(export_of_views(tmp_path)).returncode == 0


def test_a_list_of_structs_comes_back_as_the_kernel_left_it(on):
    source = """struct P { float x; int n[2]; float* to; };
    __global__ void k(P* p) { p[1].x = 1.5f; p[0].n[1] = 7; *p[1].to = 2; }"""
    given = [(0.0, [0, 0], None), {"x": 0, "to": np.zeros(1, np.float32)}]
    first, second = Kernel(source, "k")(1, 1, (given,), on=on).args[0]
    assert (first, second["x"], second["to"].tolist()) == ((0.0, [0, 7], None), 1.5, [2])


def test_a_run_and_its_memory_go_as_soon_as_it_is_dropped():
    gc.disable()
    try:
        dropped = weakref.ref(kernel("shift")(1, 1, (floats(1), floats(1)), on="simulator"))
        assert dropped() is None
    finally:
        gc.enable()
