"""CuPy scripts as programs. Each `.out` in cupy_scripts/ is what CuPy 14.2 printed on an H200."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

from cuda_pitfalls import CannotSimulateError, CompileError, Program, UsageError
from tests.helpers import found

SCRIPTS = sorted(Path(__file__).with_name("cupy_scripts").glob("*.py"))
HEAD = '''import cupy as cp, cupyx, numpy as np
add = cp.RawKernel(r"""
extern "C" __global__ void add(float* x, float n) {
    x[threadIdx.x] += n;
}""", "add")
x, one, side = cp.zeros(8, "f"), np.float32(1), cp.cuda.Stream(non_blocking=True)
host = cupyx.zeros_pinned(8, "f")
cp.cuda.Device().synchronize()
'''
KERNEL, FIRST = 4, 9  # lines


@pytest.fixture
def script(tmp_path):
    def run(text, *args, head=HEAD, **options):
        (path := tmp_path / "main.py").write_text(head + textwrap.dedent(text).strip() + "\n")
        return Program.from_file(path)(*args, **options)

    return run


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_prints_what_real_cupy_does(path, on):
    run = Program.from_file(path)(on=on, seed=len(path.stem))
    assert (run.output, run.status) == (path.with_suffix(".out").read_text(), 0)
    assert bool(run.findings) == (path.stem == "errors")
    assert not getattr(sys.modules.get("cupy"), "__version__", "").endswith("simulated")


@pytest.mark.parametrize(
    ("text", "kind", "line", "words"),
    [
        ("add((1,), (8,), (x, 1.0))", "invalid-launch", FIRST, "float64 1.0"),
        ("add((1,), (8,), (cp.zeros(8), one))", "invalid-launch", FIRST, "array of float64"),
        ("add((1,), (8,), (x, x.sum()))", "invalid-launch", FIRST, "no pointer"),
        ("add((1,), (8,), (x, one, 3))", "invalid-launch", FIRST, "takes 2 arguments"),
        ("add((1,), (8,), (x[::-1], one))", "out-of-bounds", KERNEL, "`x[8]`"),
        ("y = cp.empty(8, 'f')\nadd((1,), (8,), (y, one))\nprint(y)", "uninitialized", 4, "`y`"),
        ("y = cp.empty(8, 'f')\ny[:4] = 1\ny.copy().sum()", "uninitialized", 11, "byte 16"),
        ("y = cp.empty(8, 'f').get()\nprint(y[2])", "uninitialized", 10, "brought it"),
        ("cp.ndarray(9, 'f', x.data).sum()", "out-of-bounds", FIRST, "bytes 0 to 35"),
        ("p = cp.ones(8, 'f').data.ptr\nadd((1,), (8,), (p, one))", "out-of-bounds", 4, "freed"),
        ("add((1,), (8,), (x, one), stream=side)\nprint(x)", "race", 10, "non-blocking"),
        ("with side:\n    y = x + 1\nadd((1,), (8,), (x, one))", "race", 11, "`x + 1`"),
        (
            "x.get(side, out=host, blocking=False)\nprint(host)",
            "race",
            10,
            "host, at line 10, read",
        ),
        ("x.set(host, side)\nhost[3] = 1", "race", 10, "byte 12"),
        ("add((1,), (8,), (np.zeros(8), one))", "crash", FIRST, "TypeError"),
        ("add((1,), (16 / 2,), (x, one))", "crash", FIRST, "block's first size is 8.0"),
        ("cp.sum([1, 2])", "crash", FIRST, "not a list"),
        ("cp.RawKernel('__global__ void k() {}', 'k').compile()", "crash", FIRST, 'extern "C"'),
    ],
)
def test_a_trap_is_found_at_its_line(script, text, kind, line, words):
    run = script(text)
    assert found(run) == [(kind, line)]
    assert words in run.findings[0].message


def test_what_only_looks_like_a_trap_is_none(script):
    run = script("""
        y = cp.empty(8, "f")
        y[:4] = x[:4]
        print(cp.concatenate([y, y]).get()[8:12].sum())
        x.set(host, side)
        print(host.sum())
        side.synchronize()
        add((1,), (4,), (x, one), stream=side)
        add((1,), (2,), (x[4::2], one))
        for _ in range(100):
            add((1,), (8,), (cp.zeros(8, "f"), one))
        """)
    assert (run.findings, run.output) == ([], "0.0\n0.0\n")
    assert ["not contiguous" in note for note in run.notes] == [True]
    assert {"launch", "copy", "set"} <= {each.what for each in run.history}


def test_idioms_of_public_scripts(script, on):
    run = script(
        """
        import pickle
        from cupyx.profiler import benchmark, time_range
        start = side.record()
        (end := side.record()).synchronize()
        print(cp.cuda.get_elapsed_time(start, end) >= 0, cp.cuda.runtime.runtimeGetVersion() > 0)
        launch = cp.memoize(for_each_device=True)(lambda: lambda: add((1,), (8,), (x, one)))
        with time_range("adding"):
            print(benchmark(launch(), n_repeat=3, n_warmup=2).gpu_times.shape, launch() is launch())
        cp.random.shuffle(x)
        print(pickle.loads(pickle.dumps(x))[0], cp.linalg.solve(cp.eye(2), cp.ones(2)))
        far = cp.array([-1, 2.5, np.inf], "f")
        print(far.astype(cp.uint32).tolist(), far.astype(cp.int32).tolist())
        """,
        on=on,
    )
    assert run.findings == []
    assert run.output.splitlines() == [
        "True True",
        "(1, 3) True",
        "5.0 [1. 1.]",
        f"[0, 2, {2**32 - 1}] [-1, 2, {2**31 - 1}]",
    ]


def test_a_cooperative_grid_that_is_too_large_is_cut_as_cupy_does(script, on):
    run = script(
        """
        import warnings
        warnings.simplefilter("ignore")
        code = 'extern "C" __global__ void k(int* n) { if (!threadIdx.x) atomicAdd(n, 1); }'
        k, n = cp.RawKernel(code, "k", enable_cooperative_groups=True), cp.zeros(1, "i")
        k((10**5,), (1024,), (n,))
        each = cp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(k.kernel.ptr, 1024, 0)
        print(n[0] == each * cp.cuda.Device().attributes["MultiProcessorCount"])
        """,
        on=on,
    )
    assert (run.output, run.findings) == ("True\n", [])
    assert "asks for 100,000 blocks" in run.notes[0]


def test_an_interrupt_keeps_what_was_found(script):
    run = script(
        """
        import os, signal, sys, time
        add((1,), (9,), (x, one))
        print(x[0], flush=True)
        os.kill(int(sys.argv[1]), signal.SIGINT)
        time.sleep(60)
        """,
        os.getpid(),
    )
    assert (run.was_interrupted, run.output, found(run)) == (
        True,
        "1.0\n",
        [("out-of-bounds", KERNEL)],
    )


def test_a_kernels_lines_are_those_of_the_file_that_holds_it(script, tmp_path):
    body = 'extern "C" __global__ void k(int* x) {\n    x[SIZE] = 1;\n}\n'
    (tmp_path / "own.cu").write_text(f"#define SIZE 1\n{body}")
    (tmp_path / "helper.py").write_text(
        f"import cupy\n\nk = cupy.RawKernel('''{body.replace('SIZE', '2')}''', 'k')\nk.compile()"
    )
    run = script(
        f"BODY = '''{body}'''\n"
        "START = '// the first line of all\\n#define SIZE %d\\n'\n"
        "import helper, pathlib\n"
        "own = pathlib.Path(__file__).with_name('own.cu').read_text()\n"
        "for k in cp.RawKernel(START % 3 + BODY, 'k'), cp.RawKernel(own, 'k'), helper.k:\n"
        "    k((1,), (1,), (cp.zeros(1, 'i'),))"
    )
    places = [(each.file, each.line) for each in run.findings]
    assert places == [("", FIRST + 1), ("own.cu", 3), ("helper.py", 4)]
    assert [run.text_at(*each).strip()[:2] for each in places] == ["x["] * 3


def test_it_has_arguments_input_and_a_status(script):
    run = script("import sys\nprint(sys.argv[1:], input())\nsys.exit(3)", "-n", 5, stdin="hi\n")
    assert (run.output, run.status, run.findings) == ("['-n', '5'] hi\n", 3, [])


def test_an_exception_is_a_result_with_the_scripts_traceback(script):
    run = script("cp.RawKernel('''\n__global__ void k() { oops; }''', 'k').compile()")
    assert (run.status, found(run)) == (1, [("crash", FIRST + 1)])
    assert f'main.py, line {FIRST + 1}: error: identifier "oops"' in run.output
    assert "cupy.cuda.compiler.CompileException" in run.output
    assert "hosts" not in run.output


@pytest.mark.parametrize("body", ["pass", "print('x' * 999)", "x += 1"])
def test_an_endless_script_is_stopped_at_its_loop(script, body):
    run = script(f"while True: {body}", patience=0.02)
    assert found(run) == [("timeout", FIRST)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("cp.fft.fft(x)", "cupy.fft"),
        ("try: cp.ElementwiseKernel\nexcept Exception: pass", "cupy.ElementwiseKernel"),
        ("import cupyx.scipy", "cupyx.scipy"),
        ("side.begin_capture()", "Stream.begin_capture"),
    ],
)
def test_the_rest_is_refused_by_name(script, text, name):
    with pytest.raises(CannotSimulateError, match=f"no {name}, which is used at line {FIRST}"):
        script(text)


def test_bad_input_gets_one_clear_error(script, tmp_path):
    with pytest.raises(CompileError, match=f"not valid Python. Line {FIRST}"):
        script("def")
    with pytest.raises(UsageError, match="Cannot read"):
        Program.from_file(tmp_path / "absent.py")
    with pytest.raises(UsageError, match="given alone"):
        Program.from_file(tmp_path / "main.py", options=["-DN=1"])


def test_only_what_would_mislead_gets_a_word(script):
    run = script("""
        code = '''int two() { return 2; }
        extern "C" __global__ void k(float* x, int n) { x[n - 1] = two(); }'''
        cp.RawKernel(code, "k")((1.0, 1.5), (1, 1.0), (x, x.nbytes))
        x.get()
    """)
    assert "`.nbytes` given for `.size`" in run.findings[0].message
    assert ["grid is 1.5" in each for each in run.notes] == [True]


def test_small_everyday_helpers(script, on):
    text = """
        import io
        from cupy.lib.stride_tricks import sliding_window_view
        x = cp.arange(6, dtype=cp.int32)
        cupyx.scatter_add(x, cp.array([1, 1, 7]), 10)
        print(cp.r_[x[:2], 9], sliding_window_view(x, 5)[1])
        turned = x.reshape(2, 3).T
        turned.flat[1] = -1
        turned.flat[4:] = 8
        print(turned.flat[2], [int(each) for each in turned.flat])
        cp.save(file := io.BytesIO(), x)
        file.seek(0)
        print(cp.load(file) + 1)
    """
    assert script(text, on=on).output.splitlines() == [
        "[ 0 31  9] [31  2  3  4  5]",
        "31 [0, -1, 31, 4, 8, 8]",
        "[ 1 32  9  0  5  9]",
    ]
