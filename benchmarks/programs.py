"""Times whole programs, against nvcc and against themselves: `python -m benchmarks.programs`."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from cuda_pitfalls import Program
from cuda_pitfalls.compiler import toolkit

SOURCE = """
#include <cstdio>
#include <cstdlib>
#include <vector>
__global__ void add(float* y, const float* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += x[i];
}
int main(int, char** words) {
    int n = atoi(words[1]), rounds = atoi(words[2]), uploaded = atoi(words[3]);
    std::vector<float> host(n, 1);
    float *x, *y;
    cudaMalloc(&x, n * sizeof(float));
    cudaMalloc(&y, n * sizeof(float));
    cudaMemcpy(x, host.data(), uploaded * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemset(y, 0, n * sizeof(float));
    for (int round = 0; round < rounds; round++) {
        add<<<(n + 255) / 256, n < 256 ? n : 256>>>(y, x, n);
        cudaMemcpy(host.data(), y, n * sizeof(float), cudaMemcpyDeviceToHost);
    }
    printf("%g\\n", host[0]);
    cudaFree(x);
    cudaFree(y);
}
"""
REPEATS = 5


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def from_edit(folder):
    """Each of the three gets a text that nothing has seen, in turn."""
    path, rows = folder / "edited.cu", []
    nvcc = [toolkit.nvcc(), "-arch=sm_90", "-c", path, "-o", folder / "edited.o"]
    command = [sys.executable, "-m", "cuda_pitfalls", "run", path, "--", "1000", "1", "250"]
    ways = (
        lambda: subprocess.run(nvcc, check=True, env=toolkit.environment()),
        lambda: Program.from_file(path)(1000, 1, 250).findings[0],
        lambda: subprocess.run(command, capture_output=True),
    )
    for _ in range(REPEATS):
        rows.append([])
        for way in ways:
            path.write_text(f"// {uuid.uuid4()}{SOURCE}")
            rows[-1].append(seconds(way))
    alone, python, shell = map(statistics.median, zip(*rows, strict=True))
    print(f"nvcc -c: {alone:.2f} s")
    print(f"edit to findings: {python - alone:+.2f} s in Python, {shell - alone:+.2f} s in a shell")


def memory(count):
    """In a process of its own, since only the peak can be asked for."""
    program = Program(SOURCE)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert program(count, 3, count).output == "3\n"
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    touched = 8 * count / 1e6
    print(f"kernels touch {touched:g} MB: {own / 1e3:.0f} MB, of {150 + 10 * touched:.0f} allowed")


def main():
    program = Program(SOURCE)
    program(32, 1, 32)
    with tempfile.TemporaryDirectory() as folder:
        from_edit(Path(folder))
    again = statistics.median(seconds(lambda n=n: program(n, 1, n // 2)) for n in range(900, 909))
    print(f"again, with other arguments: {1000 * again:.0f} ms")
    few, many = (seconds(lambda n=n: program(32, n, 32)) for n in (10_000, 100_000))
    print(
        f"10,000 launches and copies: {few:.1f} s; ten times as many: {many / few:.1f} times that"
    )
    for count in (1000, 2**22, 2**25):
        subprocess.run([sys.executable, "-m", __spec__.name, str(count)], check=True)


if __name__ == "__main__":
    memory(int(sys.argv[1])) if sys.argv[1:] else main()
