"""Where a NaN or an infinity began."""

import numpy as np
import pytest

from cuda_pitfalls import Host, Kernel, Program, explore, lesson
from cuda_pitfalls.explain import story
from cuda_pitfalls.simulator import following
from cuda_pitfalls.views import report

SHORT = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#line 1\n"
WMMA = "#include <mma.h>\n#include <cuda_pipeline.h>\nusing namespace nvcuda::wmma;\n#line 1\n"
DTYPES = {"double": "f8", "half": "f2", "half2": "f2", "__nv_bfloat16": "u2", "int": "i4"}


def run_body(body, x=95.2, of="float", threads=1, head="", seed=0):
    """The body starts on line 2."""
    head += SHORT if "half" in of or "bfloat" in of else ""
    start = f"__global__ void k(const float* x, {of}* o, float p) {{ int t = threadIdx.x;"
    args = np.full(256, x, "f4"), np.zeros(256, DTYPES.get(of, "f4")), np.float32("nan")
    return Kernel(f"{head}{start}\n{body}\n}}", "k")(1, threads, args, on="simulator", seed=seed)


# The body, its input, the type of its output, and words of the note.
BIRTHS = [
    ("*o = expf(*x) + 1;", 95.2, "float", "`expf(95.2)` = inf at line 2."),
    ("*o = __expf(*x);", 95.2, "float", "`__expf(95.2)` = inf"),
    ("*o = logf(*x);", 0, "float", "`logf(0)` = -inf"),
    ("*o = -sqrtf(*x);", -2, "float", "`sqrtf(-2)` = NaN"),
    ("*o = powf(*x, 100);", 9, "float", "`powf(9, 100)` = inf"),
    ("*o = ldexpf(*x, 200);", 3, "float", "`ldexpf(3, 200)` = inf"),
    ("*o = pow(*x, -1);", 0, "float", "`pow(0, -1)` = inf"),
    ("*o = __fdividef(1, *x);", 0, "float", "`__fdividef(1, 0)` = inf"),
    ("*o = *x / *x;", 0, "float", "`0 / 0` = NaN"),
    ("*o = *x * *x + 1;", 1e30, "float", "`1e+30 * 1e+30 + 1` = inf"),
    ("*o = exp(10.0 * *x);", 80, "double", "`exp(800)` = inf"),
    ("*o = 1e30 * *x;", 1e30, "float", "converted 1e+60 to float"),
    ("*o = *x;", 70000, "half", "converted 70000 to half"),
    ("half h = *x; *o = h * h;", 300, "half", "`300 * 300` = inf in half"),
    ("half h = *x; *o = hexp(h);", 12, "half", "`hexp(12)` = inf in half"),
    ("half h = *x; h /= half(0.5f); *o = h;", 40000, "half", "`40000 / 0.5` = inf"),
    ("*o = __lowhigh2highlow(h2exp(__floats2half2_rn(1, *x)));", 12, "half2", "`h2exp(12)`"),
    ("*o = __floats2half2_rn(1, *x);", 70000, "half2", "converted 70000 to half"),
    ("__nv_bfloat16 h = *x; *o = h / h;", 0, "__nv_bfloat16", "`0 / 0` = NaN in bfloat16"),
    ("*o = make_float4(1, 2, logf(*x), 4);", -1, "float4", "`logf(-1)` = NaN"),
    ("atomicAdd(o, *x);\natomicAdd(o, *x);", 3e38, "float", "= inf atomically at line 3"),
    ("atomicExch(o + 1, expf(*x));\n*o = atomicExch(o + 1, 0);", 99, "float", "= inf at line 2"),
    ("float a[2] = {1, expf(*x)}, b[2];\nmemcpy(b, a, 8); *o = b[1];", 99, "float", "`expf(99)`"),
    ("float a = sqrtf(*x), b = logf(*x);\n*o = *x > 0 ? a : b;", -1, "float", "`logf(-1)`"),
    ("*o = fminf(-INFINITY, *x) - fmaxf(-INFINITY, -INFINITY);", 1, "float", "`-inf - -inf` = NaN"),
    ("*o = 2 * x[7];", np.nan, "float", "was already in the input, at `x[7]`."),
    ("*o = 0 * x[7];", np.inf, "float", "That infinity was already in the input, at `x[7]`."),
    ("*o = *x + p;", 1, "float", "was passed to the kernel as an argument."),
]


@pytest.mark.parametrize(("body", "x", "of", "words"), BIRTHS)
def test_the_note_gives_the_operation_as_it_was_written(body, x, of, words):
    run = run_body(body, x, of)
    assert run.findings == []
    (note,) = run.notes
    assert words in note


@pytest.mark.parametrize(
    ("body", "x", "of"),
    [
        ("*o = 1 / (1 + expf(*x)); o[1] = -INFINITY;", 200, "float"),
        ("*o = fmaxf(-INFINITY, *x); o[1] = -1.0f / 0.0f; o[2] = NAN;", 1, "float"),
        ("*o = *x + 1;", -np.inf, "float"),
        ("*o = expf(*x);\n*o = -INFINITY;", 200, "float"),
        ("*o = -INFINITY;", 1, "half"),
        ("*o = 0x7fffffff; o[1] = __float_as_int(expf(*x));", 200, "int"),
        ("o->count = 0x7fffffff; o->sum = *x * 2;", 1, "Total"),
    ],
)
def test_what_is_meant_or_never_arrives_gets_no_note(body, x, of):
    assert run_body(body, x, of, head="struct Total { int count; float sum; };\n").notes == []


SOFTMAX = """__shared__ float sums[2];
float e = expf(x[t]), sum = e;
for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
sums[t / 32] = sum; __syncthreads();
o[t] = e / (sums[0] + sums[1]);"""


@pytest.mark.parametrize("seed", range(4))
def test_a_softmax_names_the_thread_that_overflowed(seed):
    rng = np.random.default_rng(seed)
    x, thread = rng.uniform(-5, 5, 256), rng.integers(64)
    x[thread] = 95.2
    assert run_body(SOFTMAX, x, threads=64, seed=seed).notes == [
        f"`o[{thread}]` is NaN. The NaN began as an infinity, when thread {thread} of block 0"
        f" computed `expf(95.2)` = inf at line 3. Then thread {thread} of block 0 computed"
        " `inf / inf` = NaN at line 6."
    ]


def test_a_nan_is_followed_to_another_warp():
    x = np.ones(256)
    x[45] = -3
    body = SOFTMAX.replace("expf", "logf").replace("o[t] =", "if (t == 2) *o =")
    assert "thread 45 of block 0 computed `logf(-3)`" in run_body(body, x, threads=64).notes[0]


def test_unset_memory_and_stray_reads_are_said_to_be_that():
    unset = run_body("__shared__ float s[4096];\nfor (int n = 0; n < 4096; n++) *o += s[n] * 0;")
    assert "which was never set, at line 3." in unset.notes[0]
    stray = run_body("*o = o[-256];", np.nan)
    assert "read `o[-256]`, which is out of bounds, at line 2." in stray.notes[0]


PRODUCT = """__shared__ __align__(32) half s[256];
for (int n = t; n < 256; n += 32) s[n] = x[n];
__syncwarp(); fragment<matrix_a, 16, 16, 16, half, row_major> a; load_matrix_sync(a, s, 16);
fragment<matrix_b, 16, 16, 16, half, col_major> b; fill_fragment(b, 300);
fragment<accumulator, 16, 16, 16, SUM> c; fill_fragment(c, 0);
mma_sync(c, a, b, c);
store_matrix_sync(o, c, 16, mem_row_major);"""


@pytest.mark.parametrize(
    ("of", "value", "words"),
    [
        ("float", 70000, "thread 21 of block 0 converted 70000 to half, which gave inf, at line 3"),
        ("half", 400, "with the term 400 * 300 and the sum 0 so far, at line 7"),
    ],
)
def test_tensor_cores_pass_an_infinity_on_or_make_one(of, value, words):
    x = np.ones(256)
    x[53] = value
    (note,) = run_body(PRODUCT.replace("SUM", of), x, of, 32, WMMA).notes
    assert note.startswith("`o[48]` is inf, one of 16 values")
    assert words in note


def test_an_asynchronous_copy_passes_it_on():
    body = """__shared__ float s[32]; __pipeline_memcpy_async(s + t, x + t + 5, 4);
    __pipeline_commit(); __pipeline_wait_prior(0); o[t] = s[t] + 1;"""
    assert "in the input, at `x[5]`" in run_body(body, np.nan, head=WMMA).notes[0]


TWO_KERNELS = """__global__ void lift(float* x) { x[threadIdx.x] = expf(30.0f * threadIdx.x); }
__global__ void scale(const float* x, float* o, float by) { o[threadIdx.x] = by / x[threadIdx.x]; }
__global__ void clear(const float* x, float* o) { o[threadIdx.x] = 0 * x[threadIdx.x]; }
"""


def test_it_is_followed_into_a_later_launch():
    host = Host()
    x, o = host.to_device(np.zeros(4, "f4")), host.to_device(np.zeros(4, "f4"))
    host.launch(Kernel(TWO_KERNELS, "lift"), 1, 4, (x,))
    host.launch(Kernel(TWO_KERNELS, "clear"), 1, 4, (x, o))
    (note,) = host.run(on="simulator").notes
    assert "`expf(90)` = inf at line 1, in launch 1." in note
    assert "= NaN at line 3, in launch 2." in note


MAIN = """int main() {
    float *x, *copy, *o, back[4];
    cudaMalloc(&x, 16); cudaMalloc(&copy, 16); cudaMallocSIDE(&o, 16);
    lift<<<1, 4>>>(x);
    cudaMemcpy(copy, x, 16, cudaMemcpyDeviceToDevice);
    LAST;
    cudaMemcpy(back, o, 16, cudaMemcpyDefault);
    cudaFree(x); cudaFree(copy); cudaFreeSIDE(o);
}"""


@pytest.mark.parametrize("side", ["", "Host"])
def test_a_program_is_told_of_what_it_takes_from_the_device(side):
    def notes(last):
        main = MAIN.replace("SIDE", side).replace("LAST", last)
        return Program(TWO_KERNELS + main)().notes

    (note,) = notes("clear<<<1, 4>>>(copy, o)")
    assert note.startswith("`o[3]` is NaN.")
    assert "`expf(90)` = inf at line 1, in the launch of `lift` at line 7." in note
    assert notes("scale<<<1, 4>>>(copy, o, 1)") == []


def test_a_cupy_script_is_told_even_if_its_own_check_fails(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import cupy as cp\nx = cp.zeros(4, cp.float32)\n"
        "cp.RawKernel('extern \"C\" __global__ void k(float* x) { x[2] = logf(*x); }', 'k')"
        "((1,), (1,), (x,))\nassert x.get().sum() == 0\n"
    )
    assert "`logf(0)` = -inf" in Program.from_file(script)().notes[0]


def test_a_finite_output_is_not_run_again(monkeypatch):
    monkeypatch.setattr(following.Following, "__init__", None)
    assert run_body("*o = 1 / (1 + expf(*x));", 200).args[1][0] == 0


def test_a_cells_story_has_that_cells_own_origin(tmp_path):
    (path := tmp_path / "k.cu").write_text(
        "__global__ void k(float* x) { float v = x[threadIdx.x];\n"
        "x[threadIdx.x] = v < 0 ? sqrtf(v) : v == 1 ? -INFINITY : expf(v); }"
    )

    def launch(cuda, k, x):
        cuda.launch(k, 1, 4, (on_device := cuda.to_device(x),))
        return on_device

    inputs = {"x": np.array([-4, 100, 1, 0], "f4")}
    result = explore(path, launch, lambda x: x, lambda: inputs, on="simulator").run()
    stories = [story.tell(result, cell) for cell in range(4)]
    assert [each.origin for each in stories] == [
        "The NaN began when thread 0 of block 0 computed `sqrtf(-4)` = NaN at line 2.",
        "The infinity began when thread 1 of block 0 computed `expf(100)` = inf at line 2.",
        "The infinity is a constant in the code.",
        "",
    ]
    assert "<code>expf(100)</code>" in report.story(stories[1], result)
    assert stories[0].origin in result.notes[0]


def test_garbage_that_passed_through_a_variable_is_traced_to_its_first_read():
    source = """__global__ void k(float* y) {
        __shared__ float s[1024];
        float sum[2] = {0, 0};
        for (int i = 0; i < 1024; i++) sum[i % 2] += s[i] * 1e-38f;
        y[0] = sum[0] + sum[1];
    }"""
    (note,) = Kernel(source, "k")(1, 1, (np.zeros(1, "f4"),), on="simulator").notes
    assert "read `s[" in note


def test_a_long_run_with_findings_is_not_run_again():
    result = lesson("missing_barrier", "simulator").run(threads=1024, blocks=16)
    assert ["traced only once the findings" in each for each in result.notes] == [True]
