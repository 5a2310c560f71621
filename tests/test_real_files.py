"""Files from real projects: their host code, libraries and options."""

import random
import subprocess

import numpy as np
import pytest

from cuda_pitfalls import CompileError, Kernel, UsageError, explore, export
from cuda_pitfalls.compiler import process, toolkit
from tests.helpers import found, ints

KERNEL = "__global__ void k(int* o) { int sum = 3; o[threadIdx.x] = sum; }\n"
MAIN = "int main() { k<<<1, 1>>>(0); }\n"
HOST_CODE = [
    "#include <strings.h>\nint same() { return strcasecmp(0, 0); }",
    "#include <chrono>\nusing namespace std::chrono;\nusing Clock = steady_clock;",
    "#define LARGER(a, b) ((a) > (b) ? (a) : (b))\nint size = 9; int rounds = LARGER(size, 8);",
    '#ifndef __linux__\n#error "needs Linux"\n#endif',
    "float sum(int n) { return rand(); }",
    "#include <cublas_v2.h>\nstatic cublasHandle_t handle;\nconst auto mode = CUBLAS_OP_N;",
    '#include <torch/extension.h>\nPYBIND11_MODULE(NAME, m) { m.def("f", [] {}); }',
    "#include <thrust/device_vector.h>\ntypedef thrust::device_vector<int> Numbers;",
    "#include <course.h>\n#if COURSE_AFTER(2, 0) /* a\nb */\n#error\n#endif\n"
    "REGISTER(first)\nREGISTER(second)",
    "class Log { std::ofstream out; int n; public: Log() : out{}, n{1} {} ~Log() { close(); } };",
    "#ifdef WIDE\nvoid f(long n) {\n#else\nvoid f(int n) {\n#endif\n#pragma unroll\nexit(n); }",
    "#if 0\nvoid unfinished() {\n#endif",
    'void text() { puts(R"x(}" )x"); wprintf(L\'{\'); }',
    "#define OPEN namespace io {\n#define SHUT }\nOPEN\nvoid say() { puts(0); }\nSHUT",
    "std::ostream& operator<<(std::ostream& out, int2 v) { return out << v.x; }",
    "template <class T = int, int N = (2 > 1)> T parse() try { throw 1; } catch (...) {}",
    '#ifdef __cplusplus\nextern "C" {\n#endif\nFILE* log_file();\n#ifdef __cplusplus\n}\n#endif',
    "#include <vector>\nvoid launch(std::vector<int>&);\nLIBRARY_BEGIN\nstruct Empty {};",
    "float everything[1 << 28];",
]


def run_k(source, size=2, **more):
    return Kernel(source, "k", **more)(1, 1, (ints(size),), on="simulator")


def refusal(source, name="k"):
    with pytest.raises(CompileError) as error:
        Kernel(source, name)
    return error.value


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_host_code_leaves_the_kernel_at_its_line(seed):
    pieces = [*HOST_CODE, KERNEL]
    random.Random(seed).shuffle(pieces)
    source = "\n".join([*pieces, MAIN])
    run = Kernel(source, "k")(1, 3, (ints(2),), on="simulator")
    line = source[: source.index(KERNEL)].count("\n") + 1
    assert (run.args[0].tolist(), found(run)) == ([3, 3], [("out-of-bounds", line)])
    (note,) = run.notes
    assert "`main`" in note
    assert "`Program`" in note


def test_a_struct_loses_only_its_host_methods():
    source = """#include <iostream>
    struct P { char c; int x; void show() { std::cout << x; } __device__ int get() { return x; }
               friend std::ostream& operator<<(std::ostream&, P); };
    __global__ void k(int* o) { o[0] = P{1, 7}.get(); o[1] = sizeof(P); }"""
    run = run_k(source)
    assert (run.args[0].tolist(), run.notes) == ([7, 8], [])


def test_more_host_errors_than_the_compiler_lists_at_once():
    constants = "".join(f'const std::string s{n} = "";\n' for n in range(150))
    assert run_k(constants + KERNEL + MAIN).args[0][0] == 3


def test_a_clean_kernel_is_compiled_once(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_PITFALLS_CACHE", str(tmp_path))
    asked, ask = [], process.output_for
    monkeypatch.setattr(process, "output_for", lambda *all: asked.append(all) or ask(*all))
    Kernel("#include <stdio.h>\n#include <cuda_runtime.h>\nconst int ONCE = 1;\n" + KERNEL, "k")
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("needed", "use", "said"),
    [
        ("const int N = sixty;", "N", "sixty"),
        ("struct P { flaot x; };", "sizeof(P)", "flaot"),
        ("typedef itn A; typedef A B;\n#define SIZE sizeof(B)", "SIZE", "itn"),
        ("__device__ int f() { return nothing; }", "f()", "nothing"),
        (
            "__device__ int f(int) { return oops; } __device__ int f(long) { return 1; }",
            "f(1)",
            "oops",
        ),
        ("struct P { int x; } __device__ int f() { return 1; }", "f()", ""),
        (
            "template <class> struct T { int n; }; template <> struct T<int> { lnog n; };",
            "sizeof(T<int>)",
            "lnog",
        ),
        ("__device__ int operator+(int2, int2) { return none; }", "int2{} + int2{}", "none"),
    ],
)
def test_the_learners_own_error_comes_first(needed, use, said):
    kernel = f"__global__ void k(int* o) {{ *o = {use}; }}"
    host = "#include <cublas_v2.h>\ncublasHandle_t h; void f0() { exit(1); }"
    error = refusal("\n".join([host, needed, kernel, MAIN]))
    first = str(error).split("\n")[1]
    assert error.line == 3
    assert first.startswith("kernel.cu, line 3: error")
    assert said in first
    assert "cublasHandle_t" not in str(error)


@pytest.mark.parametrize(
    "stray", ["o[1] = 2;", "__syncthreads();", "if (1) { return; }", "n += 1;"]
)
def test_a_stray_statement_is_not_taken_for_host_code(stray):
    assert refusal(f"#include <stdio.h>\n{KERNEL}{stray}\n{MAIN}").line == 3


@pytest.mark.parametrize("head", ["", "#include <cublas_v2.h>"])
def test_a_kernel_that_lacks_a_bracket_is_shown_as_it_was_written(head):
    error = refusal(f"{head}\n__global__ void k(int* o) {{\nint n = (1 + 2;\n*o = n; }}\n{MAIN}")
    assert (error.line, "int n = (1 + 2;" in str(error)) == (3, True)


def test_a_misspelt_kernel_is_not_taken_for_host_code():
    assert refusal(f"{KERNEL}_global_ void other() {{}}\n{MAIN}").line == 2


def test_no_warning_precedes_an_error_and_a_long_one_is_whole():
    name = "long" * 100
    error = refusal(f"#include <cuda/std/cmath>\n#define M_PI 3\n__global__ void k() {{ {name}; }}")
    assert f'line 3: error: identifier "{name}" is undefined' in str(error).split("\n")[1]
    assert "warning" not in str(error)
    assert "prelude" not in str(error)


@pytest.mark.parametrize(("host", "use"), [("int n = 2;", "n"), ("int n() { return 2; }", "n()")])
def test_a_programs_kernel_cannot_use_its_host_code(host, use):
    error = refusal(f"{host}\n__global__ void k(int* o) {{ *o = {use}; }}\n{MAIN}")
    assert error.line == 2
    assert "`n`, at line 1 of kernel.cu, is host code" in str(error)


def test_a_kernel_that_needs_a_missing_library_does_not_stop_the_others():
    source = f"#include <glm/glm.hpp>\n__global__ void shade(glm::vec3* v) {{}}\n{KERNEL}"
    (note,) = run_k(source).notes
    assert "line 2 of kernel.cu" in note
    error = refusal(source, "shade")
    assert error.line == 2
    assert "Not found, and taken as empty: glm/glm.hpp" in str(error)
    assert refusal(source.replace("glm/glm.hpp", "stdio.h")).line == 2


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("cublas_v2.h", "*o = (int)(half)3.f + (int)(__nv_bfloat16)0.f;"),
        ("cufft.h", "*o = cufftComplex{1, 3}.y;"),
        ("type_traits", "*o = std::is_same_v<int, int> + 2;"),
        ("ATen/ATen.h", "CUDA_KERNEL_LOOP(i, 3) gpuAtomicAdd(o, (int)at::Half(1.f));"),
        (
            "cub/cub.cuh",
            "using R = cub::BlockReduce<int, 1>; __shared__ R::TempStorage s; *o = R(s).Sum(3);",
        ),
        ("cmath", "*o = pow(1.0f, 2.0) + pow(2, (int)threadIdx.x + 1) + 0.5;"),
    ],
)
def test_device_code_gets_what_a_host_header_brings(header, body):
    run = run_k(f"#include <{header}>\n__global__ void k(int* o) {{ {body} }}")
    assert (run.args[0][0], run.findings) == (3, [])


def test_an_own_header_that_is_not_found_gets_a_note():
    (note,) = run_k(f'#include "settings.h"\n#include "stdio.h"\n{KERNEL}').notes
    assert note.startswith("Not found, and taken as empty: settings.h.")


def test_a_parameters_struct_has_the_name_that_the_source_gives_it():
    source = """namespace n { struct A { int x; }; } template <class T> struct B { T x; };
    __global__ void k(n::A* a, B<float>* b) {}"""
    assert repr(Kernel(source, "k")) == "<Kernel k(n::A* a, B<float>* b)>"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "include/lib").mkdir(parents=True)
    (tmp_path / "include/first.h").write_text("#define FIRST 100")
    (tmp_path / "include/lib/put.h").write_text(
        "#pragma once\n#include <cublas_v2.h>\ninline void wait(cublasHandle_t) {}\n"
        "HD void put(int* o) { o[threadIdx.x] = N + FIRST; }"
    )
    (tmp_path / "src/k.cu").write_text(
        f"#include <lib/put.h>\n__global__ void k(int* o) {{ put(o); }}\n{MAIN}"
    )
    return ["-I", "include", "-DN=64", "-DHD=__device__", "-include", "first.h", "-O3", "-lcublas"]


def test_options_give_folders_and_macros(project):
    run = Kernel.from_file("src/k.cu", "k", options=project)(1, 2, (ints(1),), on="simulator")
    (finding,) = run.findings
    assert (run.args[0][0], finding.file, finding.line) == (164, "../include/lib/put.h", 4)
    assert [run_k(KERNEL.replace("3", "N"), options=[f"-DN={n}"]).args[0][0] for n in (1, 2)] == [
        1,
        2,
    ]
    with pytest.raises(UsageError, match="list of texts"):
        Kernel(KERNEL, "k", options="-DN=1")


def test_explore_takes_options(project):
    def launch(cuda, k):
        cuda.launch(k, 1, 1, (out := cuda.zeros(1, np.int32),))
        return out

    lab = explore("src/k.cu", launch, lambda: np.int32([164]), options=project, on="simulator")
    for _ in range(2):
        result = lab.run()
        assert (result.wrong_count, len(result.run.notes)) == (0, 1)


def test_an_export_needs_neither_the_options_nor_the_host_code(project):
    run = Kernel.from_file("src/k.cu", "k", options=project)(1, 1, (ints(1),), on="simulator")
    path = export(run, "out.cu")
    assert "cublas" not in path.read_text()
    subprocess.run([toolkit.nvcc(), "-ptx", path], check=True, env=toolkit.environment())


@pytest.mark.parametrize("state", ["curandState", "curandStatePhilox4_32_10_t"])
def test_curand(state, on):
    source = f"""#include <curand.h>
    #include <curand_kernel.h>
    __global__ void k(float* o) {{
        {state} s; curand_init(1234, threadIdx.x, 0, &s);
        for (int i = 0; i < 200; i++)
            o[threadIdx.x * 200 + i] = i % 2 ? curand_normal(&s) : curand_uniform(&s);
    }}"""
    run = Kernel(source, "k")(1, 8, (np.zeros(1600, np.float32),), on=on)
    uniform, normal = run.args[0].reshape(-1, 2).T
    assert (run.findings, len(set(uniform))) == ([], 800)
    assert [uniform.mean(), uniform.std()] == pytest.approx([0.5, 12**-0.5], abs=0.04)
    assert [normal.mean(), normal.std()] == pytest.approx([0, 1], abs=0.12)


@pytest.mark.parametrize(("real", "dtype"), [("float", np.complex64), ("double", np.complex128)])
def test_cupys_complex_numbers(real, dtype, on):
    names = "conj exp log log10 sqrt sin cos tan sinh cosh tanh abs real imag"
    expected = {f"{name}(z)": getattr(np, name) for name in names.split()}
    expected |= {
        f"a{f}(z)": getattr(np, f"arc{f}") for f in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    }
    expected |= {"(2 * z - 1) / (z * z + 3)": lambda z: (2 * z - 1) / (z * z + 3)}
    expected |= {"pow(z, 3)": lambda z: z**3, "arg(z)": np.angle}
    body = "".join(f"o[{n} * 8 + threadIdx.x] = {each};" for n, each in enumerate(expected))
    source = f"""#include <cupy/complex.cuh>
    __global__ void k(const complex<{real}>* x, complex<{real}>* o) {{
        auto z = x[threadIdx.x]; {body}
    }}"""
    z = (np.random.default_rng(0).normal(size=(8, 2)) @ [1, 1j]).astype(dtype)
    run = Kernel(source, "k")(1, 8, (z, np.zeros((len(expected), 8), dtype)), on=on)
    assert run.findings == []
    np.testing.assert_allclose(run.args[1], [f(z) for f in expected.values()], rtol=2e-5)


UNMARKED = "int gain = 2;\n__global__ void k(int* o) { *o = gain; }\n"


@pytest.mark.parametrize(
    "host",
    ["void go() { k<<<1, 1>>>(0); }", "void go() { cudaFree(0); }", "#include <iostream>"],
)
def test_with_any_host_code_what_is_unmarked_is_the_hosts(host):
    with pytest.raises(CompileError, match=r"`gain`, at line 1 .* is host code"):
        Kernel(UNMARKED + host, "k")


@pytest.mark.parametrize("more", ["", "int unused() { return 1; }  // cudaFree(0);"])
def test_without_it_a_note_says_that_nvcc_would_refuse(more):
    run = run_k(UNMARKED + more)
    assert run.args[0][0] == 2
    assert ["__device__: `gain`. " in each for each in run.notes] == [True]


def test_thrusts_complex_numbers_and_swap():
    source = """#include <thrust/complex.h>
    #include <thrust/swap.h>
    __global__ void k(int* o) {
        o[0] = thrust::abs(thrust::complex<float>(3, 4));
        thrust::swap(o[0], o[1]);
    }"""
    assert run_k(source).args[0].tolist() == [0, 5]


@pytest.mark.parametrize(("name", "words"), [("k", 'as in "k<float>"'), ("j", "kernels: k<…>")])
def test_a_template_with_no_instance_is_named(name, words):
    with pytest.raises(UsageError, match=words):
        Kernel("template <class T> __global__ void k(T* x) {}", name)
