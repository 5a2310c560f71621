"""Faults that leave no stray address behind, each beside the correct programs that look like it.

A case is a line above the kernel, and the kernel's body. `b` holds zeros.
"""

import random

import pytest

from cuda_pitfalls import CompileError, Kernel
from cuda_pitfalls.compiler import marking
from cuda_pitfalls.hosts.host import Host
from cuda_pitfalls.work.card import T4
from cuda_pitfalls.work.outcome import Options
from tests.helpers import found, ints, launch

GROUPS = "#include <cooperative_groups.h>"
PAIR = "struct S { int u[4], v[4]; };"
TWO = "int w[4] = {}, z[4] = {}; a[1] = z[b[0]];"
STACK = "struct K { int data[4]; int top; __device__ void push(int x) { data[top++] = x; } };"
FILL = "__device__ void fill(int* p, int n) { for (int j = 0; j < n; j++) p[j] = j; }"
WAIT = "__device__ void wait(int n) { if (n) wait(n - 1); else __syncthreads(); }"
DEEP = (
    "__device__ __noinline__ int deep(int n) { volatile int room[32]; room[n & 31] = n;"
    " return n ? deep(n - 1) + room[n & 31] : 0; }"
)

# head, body, words of the message
OUT_OF_BOUNDS = {
    "a sum": ("", f"{TWO} a[0] = w[1 + 3];", "`w[4]`"),
    "below": ("", f"{TWO} z[-1] = 1;", "`z[-1]`"),
    "pointer arithmetic": ("", f"{TWO} a[0] = *(w + 4);", "`w[4]`"),
    "sizeof": ("", f"{TWO} a[0] = w[sizeof w / sizeof *w];", "`w[4]`"),
    "an enum": ("enum { N = 5 };", f"{TWO} w[N] = 1;", "`w[5]`"),
    "a macro's argument": ("#define AT(x, j) x[j]", f"{TWO} AT(w, 4) = 1;", "`w[4]`"),
    "a macro's body": ("#define LAST w[4]", f"{TWO} LAST = 1;", "`w[4]`"),
    "beside the same offset": ("", f"{TWO} z[0] = w[4];", "`w[4]`"),
    "a template": (
        "template <int N> __device__ int f() { int w[N] = {}, z[N] = {}; return w[N] + z[1]; }",
        "a[0] = f<3>();",
        "`w[3]`",
    ),
    "declared by a macro": (
        "#define ROW(name) int name[4] = {}",
        "ROW(w); ROW(z); a[0] = w[4] + z[0];",
        "`w[4]`",
    ),
    "declared with its struct": ("", "struct { int n; } w[2], z[2]; z[0].n = w[2].n = 1;", "w[2]"),
    "a typedef": ("typedef int Row[4];", "Row w = {}, z = {}; a[0] = w[4] + z[0];", "`w[4]`"),
    "two axes": ("", "int m[2][3] = {}, z[4] = {}; a[0] = m[2][0] + z[0];", "`m[2][0]`"),
    "past a row": ("", "int m[2][3] = {}; a[0] = m[0][3];", "has 3 elements"),
    "past a shared row": ("", "__shared__ int m[2][3]; m[1][-1] = 1;", "has 3 elements"),
    "structs": ("", "int2 w[2] = {}, z[2] = {}; a[0] = w[2].y + z[0].x;", "`w[2]`"),
    "member, constant": (PAIR, "S s = {}; s.v[0] = s.u[4];", "`u[4]`"),
    "member, below": (PAIR, "S s = {}; s.v[b[0] - 1] = 1;", "`v[-1]`"),
    "member, shared": (PAIR, "__shared__ S s; s.u[b[0] + 4] = 1;", "`u[4]`"),
    "member, device": (f"{PAIR} __device__ S s;", "s.u[4] = 1;", "`u[4]`"),
    "member, constant memory": (f"{PAIR} __constant__ S s;", "a[0] = s.u[5];", "`u[5]`"),
    "member, global": (PAIR, "((S*)a)[b[0] + 1].v[4] = 1;", "`v[4]`"),
    "member, heap": (PAIR, "S* s = new S; s->u[4] = 1; delete s;", "`u[4]`"),
    "member, atomic": (PAIR, "atomicAdd(&reinterpret_cast<S*>(a)->u[4], 1);", "`u[4]`"),
    "member, by pointer": (
        PAIR,
        "S s; int* p = s.u; for (int j = 0; j < 5; j++) *p++ = j;",
        "u[4]",
    ),
    "member, by call": (f"{PAIR} {FILL}", "S s; fill(s.u, 5);", "`u[4]`"),
    "member, in a method": (STACK, "K k = {}; for (int j = 0; j < 5; j++) k.push(j);", "data[4]"),
    "member, by an operator": (
        "struct V { int d[2], n; __device__ int& operator[](int j) { return d[j]; } };",
        "V v; v[2] = 1;",
        "`d[2]`",
    ),
    "member of a member": (
        f"{PAIR} struct T {{ S s[2]; S last; }};",
        "T x; x.s[b[0] + 2].u[0] = 1;",
        "`s[2]`",
    ),
    "returned": (
        "__device__ int* f() { int x = 1; int* p = &x; return p; }",
        "a[0] = *f();",
        "outlived",
    ),
    "returned, inlined": (
        "__device__ __forceinline__ int* f() { int x[2] = {}; return x; }",
        "int* p = f();\np[1] = 2;",
        "outlived",
    ),
    "left behind, and its frame reused": (
        f"{FILL} __device__ void f(int** p) {{ int x[2]; fill(x, 2); *p = x; }}"
        " __device__ int g(int* p) { int y[2] = {}; return p[0] + y[0]; }",
        "int* p; f(&p); a[0] = g(p);",
        "outlived",
    ),
    "returned by recursion": (
        "__device__ int* f(int n) { int x[1] = {n}; if (n) x[0] = *f(n - 1); return x; }",
        "f(2);",
        "outlived",
    ),
    "braces": ("", "int* p; { int x = 3; p = &x; }\na[0] = *p;", "outlived"),
    "a loop's body": (
        "",
        "int* p = a; for (int j = 0; j < 2; j++) { int x[2] = {}; p = x + j; }\n*p = 1;",
        "outlived",
    ),
    "a lambda's capture": (
        "__device__ auto f(int n) { int x = n; return [&] { return x; }; }",
        "a[0] = f(1)();",
        "outlived",
    ),
    "another thread's, by shared memory": (
        "",
        "__shared__ int* p; int x = t; if (t == 0) p = &x; __syncthreads(); a[t] = *p;",
        "another thread",
    ),
    "another thread's, by reference": (
        "__device__ int* g; __device__ void lend(int& x) { g = &x; }",
        "int x = t; if (t == 1) lend(x); __syncthreads(); if (t == 0) *g = 1;",
        "another thread",
    ),
    "another lane's, by a shuffle": (
        "",
        "int x = t; a[t] = *(int*)__shfl_xor_sync(3, (size_t)&x, 1);",
        "another thread",
    ),
    "atomic on a local": ("", "int w[2] = {}; atomicMax(w + b[0], 1);", "Atomics work only"),
    "atomic on a constant": ("__constant__ int c;", "atomicAdd(&c, 1);", "Atomics work only"),
    "__ldg of shared memory": ("", "__shared__ int s; s = 1; a[t] = __ldg(&s);", "only on global"),
    "recursion": (DEEP, "a[t] = deep(12);", "1,024 bytes"),
    "recursion, static": (f"static {DEEP}", "a[t] = deep(12);", "1,024 bytes"),
    "recursion, unnamed namespace": (f"namespace {{ {DEEP} }}", "a[t] = deep(12);", "1,024 bytes"),
    "recursion below a large frame": (
        DEEP,
        "volatile int w[240]; w[b[0]] = 1; a[t] = deep(w[b[1]]);",
        "1,024 bytes",
    ),
}
# head, body, threads, words of the message
DIVERGENT = {
    "width 0": ("", "a[t] = __shfl_up_sync(~0u, t, 1, b[0]);", 32, "width of 0"),
    "width 24": ("", "a[t] = __shfl_down_sync(~0u, 1.0, 1, 24);", 32, "width of 24"),
    "width 64": ("", "a[t] = __shfl_xor_sync(~0u, t, 1, 64);", 32, "width of 64"),
    "step 33": ("", "a[t] = __shfl_down_sync(~0u, t, 33);", 32, "for 1"),
    "passes": ("", "for (int j = 0; j < 2; j++) if (j == t / 32) __syncthreads();", 64, "pass"),
    "passes, by continue": (
        "",
        "for (int j = 0; j < 4; j++) { if ((j + t) & 1) continue; __syncthreads_count(j); }",
        2,
        "pass",
    ),
    "passes of an outer loop": (
        "",
        "for (int j = 0; j < 2; j++) for (int n = 0; n < 1 + (j == t); n++) __syncthreads();",
        2,
        "pass",
    ),
    "passes, in a call": (
        "__device__ __noinline__ void f(bool c) { if (c) __syncthreads(); }",
        "for (int j = 0; j < 2; j++) f(j == t);",
        2,
        "pass",
    ),
    "depths of a recursion": (WAIT, "wait(t);", 2, "another call"),
    "calls of a recursion": (WAIT, "if (t) wait(1); else wait(b[0] + 1);", 2, "another call"),
    "ids": ("", 'asm volatile("barrier.sync %0;" :: "r"(t / 32 + 1));', 64, "another id"),
}
LOCK = "while (atomicCAS(b, 0, 1)) {{}} {} a[0] += 1; {} atomicExch(b, 0);"
# head, body, grid, block, words of the message
RACES = {
    "__ldg after a write": ("", "a[0] = 1; b[0] = __ldg(a);", 1, 1, "read-only cache"),
    "__ldg across a barrier": (
        "",
        "if (t == 1) atomicAdd(a + 1, 1); __syncthreads(); b[t] = __ldg((int2*)a).y;",
        1,
        2,
        "read-only cache",
    ),
    "__ldg before a write": (
        "__device__ char g[4];",
        "b[0] = __ldg(g + 3); *(int*)g = 1;",
        1,
        1,
        "`g[3]`",
    ),
    "a sync of the active lanes": (
        "",
        "a[t] = 1; __syncwarp(__activemask()); b[t] = a[t ^ 16];",
        1,
        32,
        "__activemask()",
    ),
    "a sync of the coalesced group": (
        GROUPS,
        "a[t] = 1; cooperative_groups::coalesced_threads().sync(); b[t] = a[t ^ 1];",
        1,
        32,
        "__activemask()",
    ),
    "no fence after the flag": (
        "",
        (
            "if (i == 0) { a[0] = 1; __threadfence(); atomicExch(b, 1); }"
            " else { while (!atomicAdd(b, 0)) {} a[1] = a[0]; }"
        ),
        2,
        1,
        "Only one fence is missing: thread 0 of block 1",
    ),
    "no fence before the flag": (
        "",
        (
            "if (i == 0) { a[0] = 1; atomicExch(b, 1); }"
            " else { while (!atomicAdd(b, 0)) {} __threadfence();\na[1] = a[0]; }"
        ),
        2,
        1,
        "a fence before it is raised",
    ),
    "block scope, within a block": (
        "",
        "if (t) atomicAdd_block(a, 1); else *(volatile int*)a = 5;",
        1,
        2,
        "No barrier",
    ),
    "two values in one statement": ("", "a[0] = a[1] = t;", 1, 2, "`a["),
    "a clear against a read": ("", "if (t) a[0] = a[1] = 0; else b[0] = a[1];", 1, 2, "`a[1]`"),
}
# head, body; on two blocks of 32 threads
CORRECT = {
    "the last elements": (PAIR, "S s = {}; int w[4] = {}; a[i] = s.u[3] + s.v[0] + w[1 + 2];"),
    "a struct as words": (
        PAIR,
        (
            "__align__(16) S s = {}, r; memcpy(&r, &s, sizeof s); r = s; int* p = (int*)&r;"
            " a[i] = p[t % 8] + ((int*)&s)[7] + ((char*)s.u)[31] + ((int4*)&s.u[0])[b[0]].x;"
        ),
    ),
    "an array of two axes, flat": (
        "struct M { int m[2][4], n; };",
        (
            "M x = {}; int m[2][4] = {}; int *p = &m[0][0], *q = x.m[0];"
            " a[i] = p[7] + q[7] + m[0][t % 8] + (&m[0][0])[7] + x.m[1][3];"
        ),
    ),
    "an array of three axes, flat": (
        "__device__ int g[2][2][2];",
        "int *p = g[0][0], *q = &(g[0][0][0]); a[i] = p[7] + q[7] + ((int*)g[0])[7] + g[1][1][1];",
    ),
    "a trailing array": (
        "struct A { int n, d[1]; };",
        "a[i] = ((A*)b)->d[9];",
    ),
    "up to a member's end": (
        PAIR,
        "S s; for (int* p = s.u; p != &s.u[4]; p++) *p = 1; for (int x : s.u) a[i] += x;",
    ),
    "either member": (PAIR, "S s = {}; int* p = s.u; if (t & 1) p = s.v; a[i] = p[3];"),
    "a pointer and an array of one name": (
        f"{PAIR} struct P {{ int* u; int x[2]; }};",
        "P p = {b}; S s = {}; a[i] = p.u[threadIdx.x] + s.u[0] + p.x[1];",
    ),
    "arrays in odd places": (
        "constexpr int f() { int w[2] = {1, 2}; return w[1]; } template <int N> struct C {};",
        (
            "C<f()> c; int w[f()] = {3}, *p[2] = {w, w + 1}, z[sizeof w]; decltype(w) y = {};"
            " auto g = [w](int j) { return w[j]; }; constexpr int n[] = {1}; C<n[0]> d;"
            " auto [x0, x1] = w; assert(w[0] == 3); a[i] = g(0) * *p[1] + y[0] + x1;"
        ),
    ),
    "methods": (
        (
            "struct V { int d[2]; __device__ V() : d{1, 2} {} __device__ int at(int j) const;"
            " __device__ int sum(const int* d) { return d[5] + this->d[1]; } };"
            " __device__ int V::at(int j) const { return d[j]; }"
        ),
        "V v; a[i] = v.at(1) + v.sum(b) + V().d[0];",
    ),
    "locals lent to callees": (
        f"{FILL} __device__ int f(int* p, int n) {{ int x[2]; fill(x, 2);"
        " return n ? f(x, n - 1) + p[1] : p[0]; }",
        "int w[2]; for (int j = 0; j < 2; j++) { int z[2]; fill(z, 2); w[j] = f(z, 3); }"
        " a[i] = w[1];",
    ),
    "objects with destructors": (
        (
            "struct R { int* p; int w[40]; __device__ R(int* p) : p(p), w{} {}"
            " __device__ R(const R& r) : p(r.p), w{} {} __device__ ~R() { *p += w[0]; }"
            " __device__ __forceinline__ int get() { return w[1]; } };"
            " __device__ __forceinline__ R make(int* p) { R r(p); return r; }"
        ),
        "int x = 0;\n{ R r = make(&x);\nif (t) { R q(&x);\nx++; }\n}\na[i] = make(&x).get();",
    ),
    "large copies at the edges of a scope": (
        "struct L { int w[200]; };",
        "L x = {};\nif (t < 40) {\nL y = x;\nint z[300] = {};\ny.w[0] = z[t];\nx = y;\n}"
        "\na[i] = x.w[t];",
    ),
    "a scope that begins in another's line": (
        "__device__ __forceinline__ void f(int* p) { int y[1] = {}; *p = y[*p]; }",
        "a[i] = 0; { int x = 0, *p = &x; f(p); *p = 2; f(a + i); a[i] = *p;\n}",
    ),
    "large copies that end a scope": (
        "struct L { int w[200]; };",
        "L x = {}; { L y = x; y.w[1] = 1; x = y; } { L z = {}; } { L v = x; } a[i] = x.w[t];",
    ),
    "one's own local, through shared memory": (
        "",
        '__shared__ int* p[32]; int x[2] = {t}; p[t] = x; a[i] = *p[t]; printf("%.0d", x[1]);',
    ),
    "widths": (
        "",
        (
            "for (int w = 1; w <= 32; w *= 2) a[i] += __shfl_sync(~0u, t, 35, w)"
            " + __shfl_up_sync(~0u, t, 32, w) + __shfl_down_sync(~0u, t, w, w);"
        ),
    ),
    "a barrier in some passes": (
        "",
        (
            "for (int j = t; j < t + 6; j++) { for (int n = 0; n < t; n++) a[i]++;"
            " if ((j - t) % 3) continue; for (int n = t; n < j; n++) __syncthreads(); }"
        ),
    ),
    "an inner loop first": (
        "",
        (
            "int n = 0, j = 0; while (true) { while (n < t * j) n++; __syncthreads();"
            " if (++j == 3) break; } do { do n--; while (n > t); __syncthreads(); } while (--j);"
            " for (;;) { for (;;) if (++n > t) break; if (j & 1) __syncthreads();"
            " if (++j > 3) break; }"
        ),
    ),
    "threads leave a loop for good": (
        "",
        "for (int j = 0; j < 8; j++) { if (t < j) return; if (j & 1) __syncthreads(); }",
    ),
    "a recursion in step": (WAIT, "for (int j = 0; j < 3; j++) wait(j);"),
    "one id for all": ("", 'asm volatile("bar.sync %0;" :: "r"(b[0] + 1));'),
    "__ldg of other cells": ("", "if (t < 16) a[i] = __ldg(a + i + 16) + __ldg(b);"),
    "modest recursion": (
        (
            "__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
            " __device__ int sum(int n) { return n ? n + sum(n - 1) : 0; }"
        ),
        "a[i] = fib(t % 14) + sum(200);",
    ),
    "an atomic for each group of active lanes": (
        "",
        (
            "if (t % 3) { unsigned m = __activemask(); int first = __ffs(m) - 1, at;"
            " if (t == first) at = atomicAdd(b, __popc(m)); __syncwarp(m);"
            " a[__shfl_sync(m, at, first) + __popc(m & (1u << t) - 1)] = t; }"
        ),
    ),
    "an atomic for each coalesced group": (
        GROUPS,
        (
            "if (t & 1) { auto g = cooperative_groups::coalesced_threads(); int at;"
            " if (!g.thread_rank()) at = atomicAdd(b, g.size()); g.sync();"
            " a[g.shfl(at, 0) + g.thread_rank()] = t; }"
        ),
    ),
    "a lock": ("", LOCK.format("__threadfence();", "__threadfence();")),
    "chained assignments": (
        f"{PAIR} __device__ float f, g[2];",
        (
            "__shared__ S s[2]; __shared__ char c[2]; a[b[0]] = a[b[0] + 1] = a[2] = 7;"
            " s[0] = s[1] = S{}; c[0] = c[1] = 1; f = g[1] = 2; S* p = (S*)a + 1;"
            " p[0] = p[1] = S{}; p[2].u[0] = p[2].v[1] = 3;"
        ),
    ),
}


def assert_only(run, kind, words):
    assert {each.kind for each in run.findings} == {kind}, run
    assert words in str(run.findings[0]), run


@pytest.mark.parametrize("name", OUT_OF_BOUNDS)
def test_an_access_to_what_is_not_its_own(name):
    head, body, words = OUT_OF_BOUNDS[name]
    run = launch(body, 1, 2 if name.startswith("another") else 1, head=head)
    assert_only(run, "out-of-bounds", words)


@pytest.mark.parametrize("name", DIVERGENT)
def test_threads_that_do_not_meet(name):
    head, body, threads, words = DIVERGENT[name]
    assert_only(launch(body, 1, threads, head=head), "barrier-divergence", words)


@pytest.mark.parametrize("name", RACES)
def test_a_race_and_its_reason(name):
    head, body, grid, block, words = RACES[name]
    for seed in range(2):
        assert_only(launch(body, grid, block, head=head, seed=seed), "race", words)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_that_looks_like_one(name):
    head, body = CORRECT[name]
    for seed in range(2):
        run = launch(body, 2, 32, head=head, seed=seed)
        assert (run.findings, run.error) == ([], None)
    assert not run.plan.modules[0].lacks_markers


@pytest.mark.parametrize(("grid", "block"), [(2, 1), (3, 1), (5, 1), (1, 2), (1, 32), (1, 96)])
def test_any_holder_of_a_lock_that_skips_a_fence_is_found_on_any_seed(grid, block):
    rng, fence = random.Random(grid * block), "__threadfence();"
    skipped = f"if (i != b[1]) {fence}"
    for body in (LOCK.format(skipped, fence), LOCK.format(fence, skipped)):
        for culprit in {0, grid * block - 1, *rng.choices(range(grid * block), k=4)}:
            for seed in range(6):
                b = ints()
                b[1] = culprit
                run = launch(body, grid, block, args=(ints(), b), seed=seed)
                assert found(run) == [("race", 3)], (body, culprit, seed)


def test_a_shuffle_from_a_lane_that_need_not_be_active():
    run = launch("a[t] = __shfl_xor_sync(__activemask(), t, 1);", 1, 32)
    assert_only(run, "uninitialized", "__activemask()")
    assert run.args[0][:2].tolist() == [1, 0]


def test_a_local_variable_of_another_block_or_launch():
    source = """__global__ void k(int** p, int* out, int lends) {
        int x = 1; if (lends) *p = &x; else *out = **p; }"""
    cuda, kernel = Host(), Kernel(source, "k")
    pointer, out = cuda.zeros(1, "u8"), cuda.zeros(1, "i4")
    for lends in (1, 0):
        cuda.launch(kernel, 1, 1, (pointer, out, lends))
    assert_only(cuda.run("simulator"), "out-of-bounds", "another thread")


def test_one_array_behind_two_restrict_pointers():
    source = """__global__ void k(int* __restrict__ to, const int* __restrict__ x) {
        to[0] = 1; to[1] = x[threadIdx.x]; }"""
    for start, kinds in ((0, ["race"]), (2, [])):
        cuda = Host()
        array = cuda.zeros(4, "i4")
        cuda.launch(Kernel(source, "k"), 1, 1, (array, array + start))
        assert [each.kind for each in cuda.run("simulator").findings] == kinds


def test_ldg_may_read_what_an_earlier_launch_wrote():
    cuda = Host()
    kernel = Kernel("__global__ void k(int* to, const int* x) { *to = __ldg(x) + 1; }", "k")
    x, y = cuda.zeros(1, "i4"), cuda.zeros(1, "i4")
    for pair in ((x, y), (y, x), (x, y)):
        cuda.launch(kernel, 1, 1, pair)
    assert cuda.run("simulator").findings == []


@pytest.mark.parametrize(
    ("body", "head", "error"),
    [
        ("int x = 0; atomicAdd(&x, 1); a[0] = x;", "", "cudaErrorLaunchFailure"),
        ("atomicAdd(c, 1);", "__constant__ int c[4];", "cudaErrorLaunchFailure"),
        ("int w[4] = {}; a[0] = __ldg(w + b[0]);", "", "cudaErrorInvalidAddressSpace"),
        ("a[0] = deep(b[0] + 12);", DEEP, "cudaErrorIllegalAddress"),
        ("a[0] = deep(b[0] + 3);", DEEP, None),
    ],
)
def test_the_error_is_a_gpus(body, head, error, on):
    assert launch(body, head=head, on=on).error == error


def test_recursion_that_nearly_fills_the_stack_gets_a_note():
    runs = [launch("a[0] = deep(b[0]);", head=DEEP, args=(ints(), ints(1, n))) for n in range(9)]
    verdicts = [2 if run.findings else len(run.notes) for run in runs]
    assert verdicts == sorted(verdicts)
    assert set(verdicts) == {0, 1, 2}


def test_the_stack_is_counted_for_an_older_card():
    cuda = Host()
    source = f"{DEEP} __global__ void k(int* a) {{ a[0] = deep(a[0]); }}"
    cuda.launch(Kernel(source, "k"), 1, 1, (ints(1, 12),))
    assert_only(cuda.carry_out(Options("simulator", card=T4)), "out-of-bounds", "1,024 bytes")


def test_a_failed_assert_is_quoted_as_written():
    run = launch("int w[2] = {}; S s = {}; assert(w[1] + s.u[0]);", head=PAIR)
    assert_only(run, "assert", "`w[1] + s.u[0]` was false")


def test_threads_that_passed_a_barrier_early_are_not_said_to_have_skipped_it():
    run = launch("if (t < 9) __syncthreads();\n__syncthreads();", 1, 64)
    assert (found(run), run.notes) == ([("barrier-divergence", 3)], [])


def test_a_function_that_is_never_defined():
    with pytest.raises(CompileError, match="`helper` is declared, and called at line 3, but"):
        launch("a[0] = helper(1);", head="__device__ int helper(int);")


def test_a_library_may_give_a_shuffle_any_bits():
    body = """using Sum = cub::BlockReduce<int, 512>; __shared__ Sum::TempStorage room;
        int sum = Sum(room).Sum(t, 32); if (t == 0) a[0] = sum;"""
    run = launch(body, 1, 512, head="#include <cub/block/block_reduce.cuh>")
    assert (run.args[0][0], run.findings) == (496, [])


def test_one_lane_of_a_mask_is_elected(on):
    body = """int leader, is_it; if (t < 4) return;
        asm volatile("{ .reg .pred p; elect.sync %0|p, 0xfffffff0; selp.b32 %1, 1, 0, p; }"
                     : "=r"(leader), "=r"(is_it));
        a[t] = is_it; b[t] = leader;"""
    run = launch(body, 1, 32, on=on)
    assert (run.args[0].nonzero()[0].tolist(), set(run.args[1][4:32]), run.findings) == (
        [4],
        {4},
        [],
    )


def test_a_source_that_cannot_be_marked_says_what_was_not_checked(monkeypatch):
    monkeypatch.setattr(marking, "with_array_markers", lambda text: text + "?")
    run = launch("int unmarked[2] = {}; a[0] = unmarked[t];")
    assert (run.findings, "were not checked" in run.notes[0]) == ([], True)
