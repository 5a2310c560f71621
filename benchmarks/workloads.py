"""Kernels plain enough to respell as OpenCL C. Each takes an input, an output and a size."""

from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    source: str
    blocks: int
    threads: int
    values: np.ndarray
    out: np.ndarray
    n: int


def kernel(element, body):
    return (
        f'extern "C" __global__ void k(const {element}* x, {element}* out, int n) {{\n'
        f"int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n{body}\n}}"
    )


def workloads(rng, scale=1):
    def make(element, body, n, threads=256, blocks=None):
        dtype = {"int": np.int32, "float": np.float32, "unsigned char": np.uint8}[element]
        values = rng.permutation(n).astype(dtype)
        return Workload(
            kernel(element, body), blocks or n // threads, threads, values, np.zeros(n, dtype), n
        )

    size = 256 * int(rng.integers(300, 400)) * scale
    return {
        "short threads": make("float", "if (i < n) out[i] = 2 * x[i] + 1;", 4 * size),
        "scattered reads": make("int", "out[i] = x[x[x[i]]];", 2 * size),
        "scattered writes": make("int", "out[x[i]] = i;", 2 * size),
        "byte stores": make("unsigned char", "out[i] = 255 - x[i];", 4 * size),
        "global atomics": make("int", "atomicAdd(&out[x[i] % 64], 1);", 2 * size),
        "barriers: tree sum": make(
            "int",
            """__shared__ int s[256]; s[t] = x[i];
            for (int d = 128; d > 0; d /= 2) { __syncthreads(); if (t < d) s[t] += s[t + d]; }
            if (t == 0) out[blockIdx.x] = s[0];""",
            size // 2 // 256 * 256,
        ),
        "barriers: bitonic sort": make(
            "int",
            """__shared__ int s[256]; s[t] = x[i];
            for (int k = 2; k <= 256; k *= 2) for (int j = k / 2; j > 0; j /= 2) {
                __syncthreads();
                int o = t ^ j;
                if (o > t && (s[t] > s[o]) == ((t & k) == 0)) {
                    int h = s[t]; s[t] = s[o]; s[o] = h;
                }
            }
            __syncthreads(); out[i] = s[t];""",
            size // 8 // 256 * 256,
        ),
        "local arrays": make(
            "int",
            """int w[8]; for (int k = 0; k < 8; k++) w[k] = x[i] + k;
            int sum = 0; for (int k = 0; k < 8; k++) sum += w[(k + x[i]) % 8]; out[i] = sum;""",
            size // 4 // 256 * 256,
        ),
        "divergent loops": make(
            "int",
            "int v = x[i] + 1, steps = 0; while (v > 1 && steps < 60) { v = v % 2 ? v + 1 : v / 2;"
            " steps++; } out[i] = steps;",
            size // 4 // 256 * 256,
        ),
        "in place, by a loop": make(
            "float",
            "for (int k = i; k < n; k += gridDim.x * blockDim.x) out[k] += x[k];",
            4 * size,
            blocks=8,
        ),
        "five neighbours": make(
            "float",
            "if (i >= 2 && i < n - 2) out[i] = x[i - 2] + x[i - 1] + x[i] + x[i + 1] + x[i + 2];",
            2 * size,
        ),
        "transposed stores": make("int", "out[t * (n / 256) + blockIdx.x] = x[i];", 2 * size),
        "four cells a thread": make(
            "int",
            "for (int k = 0; k < 4; k++) out[4 * i + k] += x[4 * i + k];",
            2 * size,
            blocks=2 * size // 1024,
        ),
        "binary search": make(
            "int",
            """int low = 0, high = n;
            while (low < high) {
                int middle = (low + high) / 2;
                if (x[middle] < i) low = middle + 1; else high = middle;
            }
            out[i] = low;""",
            size // 4 // 256 * 256,
        ),
        "barriers: scan": make(
            "int",
            """__shared__ int s[256]; s[t] = x[i] % 100;
            for (int d = 1; d < 256; d *= 2) {
                __syncthreads(); int v = t >= d ? s[t - d] : 0; __syncthreads(); s[t] += v;
            }
            out[i] = s[t];""",
            size // 4 // 256 * 256,
        ),
        "barriers: tiles with a halo": make(
            "float",
            """__shared__ float s[16][18]; int c = t & 15, r = t >> 4;
            for (int at = r * 256 + blockIdx.x * 16 + c; at < n; at += 4096) {
                s[r][c + 1] = x[at];
                int edge = at - 1 + 16 * c;
                if (c < 2) s[r][17 * c] = edge >= 0 && edge < n ? x[edge] : 0;
                __syncthreads(); out[at] = s[r][c] + s[r][c + 1] + s[r][c + 2]; __syncthreads();
            }""",
            2 * size // 4096 * 4096,
            blocks=16,
        ),
        "barriers: odd-even sort": make(
            "int",
            """__shared__ int s[256]; s[t] = x[i];
            for (int k = 0; k < 32; k++) {
                __syncthreads();
                int a = 2 * t + (k & 1);
                if (a < 255 && s[a] > s[a + 1]) { int h = s[a]; s[a] = s[a + 1]; s[a + 1] = h; }
            }
            __syncthreads(); out[i] = s[t];""",
            size // 8 // 256 * 256,
        ),
        "in place, scattered": make("int", "out[x[i]] += i;", 2 * size),
        "in place, three bytes a thread": make(
            "unsigned char",
            "for (int c = 0; c < 3; c++) out[3 * i + c] += x[3 * i + c];",
            3 * size,
            blocks=size // 256,
        ),
        "walks of uneven length": make(
            "int",
            "int p = i, c = 0; while ((p & 7) && c < 40) { p = x[p]; c++; } out[i] = c;",
            size // 2 // 256 * 256,
        ),
        "blocks of 8 threads": make("float", "out[i] = 2 * x[i];", 2 * size, threads=8),
        "one thread of each block": make(
            "int", "if (t == 0) for (int k = 0; k < 256; k++) out[i] += x[i + k];", size
        ),
    }
