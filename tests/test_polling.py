"""Registers are counted for every kernel in which one block could wait for another."""

import pytest

from cuda_pitfalls import Kernel

READ = "__device__ int read(int* a) { return atomicAdd(a, 0); }"
POLLING = [
    ("", "while (!atomicAdd(a, 0)) {}"),
    ("", "while (!*(volatile int*)a) {}"),
    ("", "do { a[1] = __ldcg(a); } while (!__syncthreads_or(a[1]));"),
    ("", "again: if (atomicCAS(a, 0, 1)) goto again;"),
    ("", "goto end; top: a[1] = atomicOr(a, 0); end: if (!a[1]) goto top;"),
    (READ + "__device__ int ask(int* a) { return read(a); }", "while (!ask(a)) {}"),
    (READ + "__device__ void wait(int* a) { while (!read(a)) {} }", "wait(a);"),
    (READ + "__device__ void wait(int* a) { if (!read(a)) wait(a); }", "wait(a);"),
    (READ + "__device__ int (*ask)(int*) = read;", "while (!ask(a)) {}"),
    (READ + "__device__ void wait(int* a, int (*f)(int*)) { while (!f(a)) {} }", "wait(a, read);"),
    (
        "struct S { virtual __device__ int read(int* a) { return atomicAdd(a, 0); } };",
        "S s; S* volatile p = &s; while (!p->read(a)) {}",
    ),
    (
        "",
        'asm volatile("{.reg .pred p; .reg .b32 v; W: ld.volatile.b32 v, [%0];'
        ' setp.eq.b32 p, v, 0; @p bra W;}" :: "l"(a));',
    ),
]
NOT_POLLING = [
    ("", "for (int i = 0; i < a[0]; i++) a[1] += i;"),
    ("", "atomicAdd(a, 1);"),
    (READ + "__device__ int (*ask)(int*) = read;", "a[1] = ask(a);"),
    (READ, "for (int i = 0; i < 9; i++) a[i]++; if (read(a)) for (int i = 0; i < 9; i++) a[i]--;"),
]


@pytest.mark.parametrize(("head", "body"), POLLING + NOT_POLLING)
def test_only_a_repeated_read_can_wait(head, body):
    kernel = Kernel(f"{head}\n__global__ void k(int* a) {{ {body} }}", "k")
    assert kernel.entry.module.can_signal == ((head, body) in POLLING)
