"""Large, endless and wild kernels end in a short report."""

import _thread
import random

import numpy as np
import pytest

from cuda_pitfalls import CannotSimulateError
from cuda_pitfalls.simulator.launching import BUDGET
from cuda_pitfalls.support import progress
from tests.helpers import found, ints, launch


def test_sixteen_million_threads_and_256_megabytes():
    count = 2**24
    run = launch(
        "b[2 * i] = a[2 * i] + i;", count // 256, 256, args=(ints(2 * count, 1), ints(2 * count))
    )
    assert (run.findings, run.args[1][-2]) == ([], count)


def test_past_a_limit_the_refusal_names_it():
    with pytest.raises(CannotSimulateError, match="limit is 67,108,864"):
        launch("", 2**20, 1024)
    with pytest.raises(CannotSimulateError, match="limit is 1,073,741,824"):
        launch("", args=(np.zeros(2**28, np.int32), ints()))


@pytest.mark.gpu
def test_past_a_limit_a_gpu_runs_it_unchecked():
    run = launch("if (t == 0) atomicAdd(a, 1);", 2**17, 1024, on="gpu")
    assert (run.args[0][0], run.was_checked) == (2**17, False)
    assert "too large to check" in run.notes[0]


def test_an_endless_loop_is_a_timeout_and_stays_off_the_gpu(on):
    run = launch("while (true) {}", 100, 64, on=on)
    assert (found(run), run.device) == ([("timeout", 3)], "simulator")


def test_a_long_run_shows_progress_and_can_be_interrupted():
    shown = []

    def interrupt(text):
        shown.append(text)
        if text:
            _thread.interrupt_main()

    with progress.sent_to(interrupt), pytest.raises(KeyboardInterrupt):
        launch("while (true) {}", patience=100)
    assert "0 of 1 blocks done" in shown[0]
    assert launch("a[0] = 3;").args[0][0] == 3


def test_runaway_recursion():
    run = launch("a[t] = f(t);", 8, 64, head="__device__ int f(int n) { return f(n + 1) * 3 + n; }")
    assert (found(run), run.error) == ([("out-of-bounds", 1)], "cudaErrorIllegalAddress")
    assert "recursion" in str(run.findings[0])


def test_a_million_printf_calls():
    run = launch(r'printf("%d\n", i);', 4096, 256)
    assert len(run.output.splitlines()) == 4096
    assert run.notes == ["The output of 1,044,480 more printf calls is not shown."]


def test_a_million_findings():
    (finding,) = launch("b[0] = a[64 + i % 32];", 4096, 256).findings
    assert finding.count == 2**20


def test_hundreds_of_faulty_lines():
    run = launch("\n".join(["a[64] = 1;"] * 400))
    assert len(run.findings) == 20
    assert "more findings" in run.notes[0]


def test_wild_pointers_never_reach_this_process():
    body = """
        __shared__ int s[8]; int w[8] = {}; int* h = new int[8]; s[0] = 0;
        int* bases[] = {a, s, w, h, g, (int*)c, nullptr};
        char* p = (char*)((size_t)bases[b[0]] + *(long long*)(b + 2));
        if (b[1] == 0) *(int*)p = 1; else if (b[1] == 1) a[0] = *(long long*)p;
        else if (b[1] == 2) atomicAdd((int*)p, 1); else if (b[1] == 3) free(p);
        else if (b[1] == 4) printf("%s", p); else ((void (*)())p)();"""
    rng, errors = random.Random(1), set()
    for _ in range(1500):
        offset = rng.choice([1, -1]) * rng.getrandbits(rng.choice([3, 8, 12])) << rng.choice(
            [0, 2, 3, 12, 28, 32, 40, 48, 51]
        )
        choices = np.int32([rng.randrange(7), rng.randrange(6), 0, 0])
        choices.view(np.int64)[1] = offset
        errors.add(
            launch(
                body,
                1,
                2,
                head="__device__ int g[8]; __constant__ int c[8];",
                args=(ints(), choices),
            ).error
        )
    assert {None, "cudaErrorIllegalAddress", "cudaErrorMisalignedAddress"} <= errors


def chain_of_calls(length):
    links = (f"__device__ int f{n}(int x) {{ return f{n - 1}(x) + 1; }}" for n in range(1, length))
    return " ".join(["__device__ int f0(int x) { return x; }", *links])


@pytest.mark.parametrize(
    ("head", "body", "limit"),
    [
        ("__device__ int g[2000000000];", "g[t] = 1;", "limit is 1,073,741,824"),
        ("", "char w[8000000000]; w[t] = 1; a[0] = w[b[0]];", "limit of 512 KiB"),
        (
            "__device__ int f(int n) { int w[1 << 20]; w[n] = 1; return n ? f(n - 1) + w[n] : 0; }",
            "a[0] = f(1);",
            "limit of 512 KiB",
        ),
        (chain_of_calls(250), "a[0] = f249(1);", "calls are nested deeper .* limit of 200"),
        ("", "for (int n = 0; n < 1; n++) " * 210 + "a[0]++;", "loops are nested deeper"),
    ],
    ids=["variable", "local", "local of a recursion", "calls", "loops"],
)
def test_a_program_that_is_too_large_is_refused(head, body, limit):
    with pytest.raises(CannotSimulateError, match=limit):
        launch(body, head=head)


def test_deep_nesting_within_the_limits():
    assert launch("a[0] = f189(1);", head=chain_of_calls(190)).args[0][0] == 190
    nested = " ".join(f"struct S{n + 1} {{ S{n} s; }};" for n in range(400))
    run = launch("S400 s = {}; a[0] = *(int*)&s;", head=f"struct S0 {{ int x; }}; {nested}")
    assert run.findings == []


@pytest.mark.parametrize(
    ("step", "is_dear"),
    [
        ("a[t] += n; __syncthreads();", False),
        ("a[t] += __shfl_xor_sync(~0u, n, 1);", False),
        ('printf("%d", n);', False),
        ("a[0] += t;", True),
        ("b[64 + t % 32] = n;", True),
        ("a[t] += atomicAdd(b, 1); __threadfence();", True),
        ("__shared__ int s[64]; a[t] = s[t] * n;", True),
    ],
)
def test_the_checks_own_work_counts_against_the_budget(step, is_dear):
    run = launch(f"for (unsigned n = 1; n; n += 2) {{ {step} }}", 1, 64, patience=0.005)
    (timeout,) = (each for each in run.findings if each.kind == "timeout")
    assert "patience" not in timeout.message
    assert (run.outcome.work < 0.005 * BUDGET / 2) == is_dear


def test_recursion_that_only_the_simulator_cannot_hold_is_no_fault():
    head = "__device__ int down(int n, int sum) { return n ? down(n - 1, sum + n) : sum; }"
    with pytest.raises(CannotSimulateError, match="Optimised, it fits"):
        launch("a[0] = down(b[0] + 5000, 0);", head=head)
