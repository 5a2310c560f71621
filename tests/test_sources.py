"""Files as people bring them."""

import numpy as np
import pytest

from cuda_pitfalls import CannotSimulateError, CompileError, Host, Kernel, UsageError
from cuda_pitfalls.work.card import T4
from cuda_pitfalls.work.outcome import Options
from tests.helpers import found, ints, launch

PLAIN = "// déjà vu\n__global__ void k(int* a) {\n    a[threadIdx.x] = 3;\n}\n"
PROGRAM = r"""#include <iostream>
#include <vector>
#include <cstdio>
#include <cuda_runtime.h>
#define HD __host__ __device__
#define CHECK(x) do { if ((x) != cudaSuccess) { std::cerr << "}" << "\n"; exit(1); } } while (0)
using namespace std;
constexpr int twice(int x) { return 2 * x; }
const int WIDTH = twice(2);
typedef struct { int value; } Box;
enum Mode { PLAIN, BOLD = 5 };
static std::vector<int> results = {1, 2};
struct Timer { cudaEvent_t start; Timer() { cudaEventCreate(&start); } };
HD int unbox(Box box) { return box.value + BOLD; }
void check(cudaError_t status);
namespace demo {
void report(const std::vector<int>& v) { for (int x : v) std::cout << x << '{'; }
__global__ void k(int* a) {
    a[threadIdx.x] = unbox(Box{WIDTH});
}
}
void check(cudaError_t status) { CHECK(status); }
int main(int argc, char** argv) {
#ifdef DEBUG
    printf("debug\n");
#endif
    int* a;
    cudaMalloc(&a, 16);
    demo::k<<<1, WIDTH>>>(a);
    return 0;
}
"""


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("latin-1"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.rstrip().encode(),
    ],
)
def test_however_a_file_was_saved_it_gives_the_same_run(tmp_path, saved):
    path = tmp_path / 'my "odd" <ké>rnel (2).cu'
    path.write_bytes(saved)
    run = Kernel.from_file(path, "k")(1, 3, (ints(2),), on="simulator")
    assert (run.args[0].tolist(), found(run)) == ([3, 3], [("out-of-bounds", 3)])


def test_utf16_and_missing_files_are_named(tmp_path):
    (tmp_path / "k.cu").write_text(PLAIN, encoding="utf-16")
    with pytest.raises(CompileError, match="UTF-16"):
        Kernel.from_file(tmp_path / "k.cu", "k")
    with pytest.raises(UsageError, match="No such file"):
        Kernel.from_file(tmp_path / "other.cu", "k")


def test_the_c_library_headers(on):
    head = "\n".join(
        f"#include <{name}>"
        for name in [
            "stdio.h",
            "stdint.h",
            "math.h",
            "cuda_runtime.h",
            "float.h",
            "cmath",
            "limits",
        ]
    )
    body = (
        "uint8_t x = 255; a[0] = x + (int)std::sqrt(M_PI * 100) + (INFINITY > FLT_MAX) +"
        " isnan(NAN); a[1] = std::numeric_limits<int>::max() - INT_MAX;"
    )
    assert launch(body, head=head, on=on).args[0][:2].tolist() == [274, 0]


def test_own_headers_are_found_and_a_change_to_one_is_seen(tmp_path, on):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "get.cuh").write_bytes(
        b'\xef\xbb\xbf#pragma once\r\n#include "step.h"\r\n__device__ int get(int* a) { return'
        b" a[STEP]; }\r\n"
    )
    (tmp_path / "k.cu").write_text(
        '#include "lib/get.cuh"\n#include "lib/get.cuh"\n__global__ void k(int* a) { a[0] ='
        " get(a); }"
    )
    runs = []
    for step in (1, 2):
        (tmp_path / "lib" / "step.h").write_text(f"#define STEP {step}")
        runs.append(Kernel.from_file(tmp_path / "k.cu", "k")(1, 1, (np.int32([0, 7]),), on=on))
    assert runs[0].args[0][0] == 7
    assert "at line 3 of lib/get.cuh" in str(runs[1].findings[0])


def test_a_whole_program_gives_its_kernels_at_their_own_lines(on):
    run = Kernel(PROGRAM, "k")(1, 3, (ints(2),), on=on)
    assert (run.args[0].tolist(), found(run)) == ([9, 9], [("out-of-bounds", 19)])


@pytest.mark.parametrize(
    ("declaration", "name"),
    [
        ("namespace x { namespace y { __global__ void k(int* a) { *a = 4; } } }", "x::y::k"),
        ("static __global__ void k(int* a) { *a = 4; }", "k"),
        ("namespace { __global__ void k(int* a) { *a = 4; } }", "k"),
        ("template <class T, int N> __global__ void k(T* a) { *a = N; }", "k<int, 4>"),
        ('extern "C" { __global__ void k(int* __restrict__ a) { *a = 4; } }', "k"),
    ],
)
def test_kernels_are_found_by_their_source_names(declaration, name, on):
    assert Kernel(declaration, name)(1, 1, (ints(1),), on=on).args[0][0] == 4


def test_an_unnamed_namespace_serves_every_compilation(on):
    source = """namespace v2 { namespace { __device__ int add; __global__ void k(int* a) {
        ((int2*)a)[threadIdx.x] = make_int2(add, __CUDA_ARCH__); } } }"""
    cuda, kernel = Host(), Kernel(source, "k")
    cuda.copy_to_symbol(kernel, "add", np.int32(7))
    cuda.launch(kernel, 1, 1024, (out := cuda.zeros(2048, np.int32),))
    for run in (cuda.run(on), cuda.carry_out(Options("simulator", card=T4))):
        assert out.after(run)[:2].tolist() == [7, 10 * run.options.card.architecture]
        assert (run.findings, run.notes, run.variables["add"]) == ([], [], 7)


def test_an_ambiguous_name_is_refused():
    with pytest.raises(UsageError, match="several kernels"):
        Kernel("__global__ void k(int*) {} __global__ void k(float*) {}", "k")


@pytest.mark.parametrize(
    ("head", "body", "feature"),
    [
        ("", "a[0] = tex1Dfetch<int>((cudaTextureObject_t)b[0], 0);", "textures"),
        (
            "",
            (
                'asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64'
                ' {%0,%0},{%0},{%0},{%0,%0};" : "+d"(*(double*)a));'
            ),
            "tensor cores",
        ),
        (
            "#include <mma.h>",
            (
                "using namespace nvcuda::wmma; fragment<accumulator, 8, 8, 4, double> c;"
                " load_matrix_sync(c, (double*)a, 8, mem_row_major);"
            ),
            "tensor cores",
        ),
        (
            "#include <cooperative_groups.h>",
            "cooperative_groups::this_cluster().sync();",
            "clusters",
        ),
    ],
)
def test_what_is_not_simulated_is_refused_with_its_line(head, body, feature):
    with pytest.raises(CannotSimulateError, match=rf"{feature}.*at line 3"):
        launch(body, head=head)


def test_dynamic_parallelism_is_refused():
    with pytest.raises((CompileError, CannotSimulateError), match="dynamic parallelism"):
        launch("child<<<1, 1>>>();", head="__global__ void child() {}")


@pytest.mark.gpu
def test_what_is_not_simulated_still_runs_on_a_gpu():
    run = launch("a[t] = 2 + __clusterRelativeBlockRank();", 1, 32, on="gpu")
    assert (run.args[0][0], run.was_checked) == (2, False)
    assert "not checked" in run.notes[0]


def test_a_program_named_like_a_standard_header_is_not_taken_for_it(tmp_path):
    (tmp_path / "vector").write_bytes(b"\x7fELF\0\0")
    (tmp_path / "three.h").write_text("#define THREE 3")
    (tmp_path / "vector.cu").write_text(
        "#include <vector>\n#include <three.h>\n__global__ void k(int* a) { *a = THREE; }"
    )
    run = Kernel.from_file(tmp_path / "vector.cu", "k")(1, 1, (ints(1),), on="simulator")
    assert run.args[0][0] == 3


def test_an_unset_value_printed_in_a_header_is_placed_there(tmp_path):
    (tmp_path / "say.h").write_text('__device__ void say(int* s) {\nprintf("%d", *s); }')
    (tmp_path / "k.cu").write_text('#include "say.h"\n__global__ void k() { int w[2]; say(w); }')
    (finding,) = Kernel.from_file(tmp_path / "k.cu", "k")(1, 1, (), on="simulator").findings
    assert (finding.kind, finding.file, finding.line) == ("uninitialized", "say.h", 2)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("int\u00a0x = 1;", "non-breaking space .* Type a plain space"),
        ("\u2003\u3000a[0] = 1;", "em space.* plain space"),
        ("printf(\u201chi \u2014 there\u201d);", 'smart quote, \u201c .* Type " in'),
        ("a[0] = \u2018x\u2019;", "smart quote.* Type ' in"),
        ("a[0] = a[1] \u2013 1;", "en dash.* Type - in"),
        ("a[0] = \u22121;", "minus sign.* Type - in"),
        ("a\u200b[0] = 1;", "invisible character .U.200B, zero width space.* Delete it"),
        ("\ufeffa[0] = 1;", "invisible.* Delete it"),
        ("a[0] = 1\uff1b", "fullwidth semicolon.* Type ; in"),
        ("a[0] = 1\u037e", "Type ; in"),
        ("\ufb02oat x;", "ligature.* Type fl in"),
        ("a[0] = a[1] \u2264 2;", "Type <= in"),
        ("int \u03c0;", "greek small letter pi.* only ASCII"),
    ],
)
def test_a_pasted_character_is_named_with_what_to_type(line, said):
    with pytest.raises(CompileError, match=f"kernel.cu, line 3: there is .*{said}") as error:
        launch(f"/**/{line} // \u2026")
    assert error.value.line == 3
    assert "U+2026" not in str(error.value)
    assert "U+2014" not in str(error.value)


def test_pasted_characters_are_harmless_outside_the_code():
    text = "\u201c\u00a0\u2013\u200b\u201d"
    head = f"/* {text} */\n#if 0\n{text}\n#endif"
    assert launch(f'printf("{text}"); // {text}', head=head).output == text
    with pytest.raises(CompileError) as error:
        launch("missing();", head=head)
    assert (error.value.line, "U+" in str(error.value)) == (6, False)


def test_a_pasted_character_is_named_in_a_header_and_where_it_hides_the_kernel(tmp_path):
    (tmp_path / "h.h").write_bytes("\nint\u00a0x;".encode("cp1252"))
    (tmp_path / "k.cu").write_text('#include "h.h"')
    with pytest.raises(CompileError, match=r"h\.h, line 2: .* not saved as UTF-8"):
        Kernel.from_file(tmp_path / "k.cu", "k")
    with pytest.raises(UsageError, match=r"line 1: .*soft hyphen"):
        Kernel("__glo\u00adbal__ void k() {} int main() {}", "k")
