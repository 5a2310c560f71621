"""Whole programs, built by nvcc against a stand-in for CUDA that only tells what it is asked."""

import re
import subprocess
from pathlib import Path

import pytest

from cuda_pitfalls.compiler.build import Project, build
from cuda_pitfalls.simulator.translate.program import translate

STUB = r"""
#include <execinfo.h>
#include <stdio.h>
static long units;
void **__cudaRegisterFatBinary(void *binary) { return (void **)++units; }
void __cudaRegisterFatBinaryEnd(void **unit) {}
void __cudaUnregisterFatBinary(void **unit) {}
void __cudaRegisterFunction(long unit, void *host, char *device, char *symbol) {
    printf("kernel %ld %s\n", unit - 1, symbol);
}
void __cudaRegisterVar(long unit, void *host, char *device, char *symbol) {
    printf("variable %ld %s\n", unit - 1, symbol);
}
void __cudaRegisterManagedVar(long unit, void *host, char *device, char *symbol) {
    printf("variable %ld %s\n", unit - 1, symbol);
}
static void tell(const char *what) {
    void *frames[16];
    int count = backtrace(frames, 16);
    printf("%s", what);
    for (int n = 0; n < count; n++) printf(" %ld", (long)frames[n] - 1);
    printf("\n");
}
void __asan_report_store4_noabort(void *address) { tell("overrun"); }
int __cudaLaunchKernel(void) { tell("launch"); return 0; }
int __cudaLaunchKernel_ptsz(void) { tell("launch"); return 0; }
int __cudaInitModule(void) { return 1; }
int __cudaGetKernel(void) { return 0; }
int __cudaPushCallConfiguration(void) { return 0; }
int __cudaPopCallConfiguration(void) { return 0; }
int cudaDeviceSynchronize(void) { return 0; }
"""


class Ran:
    def __init__(self, project):
        self.build = built = build(project, STUB)
        self.output = subprocess.run(
            [built.executable], capture_output=True, check=True, errors="replace"
        ).stdout
        self.kernels = [built.kernel(int(n), name) for n, name in self.told("kernel")]
        self.variables = [built.variable(int(n), name) for n, name in self.told("variable")]

    def told(self, what):
        return [each.split() for each in re.findall(rf"(?m)^{what} (.*)", self.output)]

    def places(self, what):
        return [self.build.place(list(map(int, each))) for each in self.told(what)]


def lines_of(kernel, optimised=False):
    return {tuple(op.place) for op in translate(kernel, optimised).code.ops if op.place}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


ONE_FILE = """\
#include <cstdio>
#include <vector>
namespace { __constant__ float weights[3]; }
struct Pair { int a[2], b[2]; };
static __global__ void tiled(int* out, Pair pair) {
    __shared__ short tile[4][8];
    tile[0][threadIdx.x] = pair.a[threadIdx.x] * weights[0];
    *out = tile[1][*out] + __CUDA_ARCH_LIST__;
}
template <class F> __global__ void each(F f) { f(); }
__device__ int depth(int n) { volatile int p[9]; p[n] = n; return n ? depth(n - 1) * p[1] : 1; }
__global__ void deep(int* n) { *n = depth(*n); }
int main(int count, char**) {
    int unused, varying[count];
    varying[0] = 1;
    std::vector<int> host(4);
    host.data()[3 + varying[0]] = 1;
    tiled<<<1, 1>>>(nullptr, Pair());
    each<<<1, 1>>>([] __device__ { printf("%d", __CUDA_ARCH_LIST__); });
    printf("%s %s\\n", __FILE__, WORD);
}
"""


def test_one_file():
    options = ["--extended-lambda", "-arch=sm_52", '-DWORD="a $b, c"', "-std", "c++20", "-lcublas"]
    ran = Ran(project := Project.from_text(ONE_FILE, options))
    built, kernels = ran.build, {each.name: each for each in ran.kernels}
    assert "program.cu a $b, c\n" in ran.output
    assert ran.places("overrun") == [("", 17)]
    assert ran.places("launch") == [("", 18), ("", 19)]
    assert built.text_at("", 15) == "    varying[0] = 1;"
    assert built.file_name("") == "program.cu"
    assert built.warnings.startswith('program.cu(14): warning #177-D: variable "unused"')
    assert [each.size for each in ran.variables] == [12]
    assert all(each.is_own and each.registers(90) > 0 for each in ran.kernels)
    assert [each.name for each in kernels["tiled"].parameters] == ["out", "pair"]
    for optimised in (False, True):
        assert {("", 7), ("", 8)} <= lines_of(kernels["tiled"], optimised)
    assert not built.module.lacks_markers
    assert "pitfalls_member" in built.module.ptx.functions[kernels["tiled"].symbol].body
    assert translate(kernels["tiled"], False).symbols.shared[1].type.shape == (4, 8)
    assert max(translate(kernels["deep"], True, 90).cuda_frames.values()) >= 36
    assert built.module.for_architecture(90) is built.module
    assert build(project, STUB) is built
    assert not list(Path().iterdir())
