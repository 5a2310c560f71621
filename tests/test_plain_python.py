"""The machine and the checks, run as Python, do just what their machine code does."""

import io
import pdb
import random
import re

import numpy as np
import pytest

from cuda_pitfalls.simulator.checks import history, judging, races
from cuda_pitfalls.simulator.machine import core
from cuda_pitfalls.simulator.state import codes, runs
from cuda_pitfalls.support import files
from tests.helpers import found, ints, launch

RACE = "a[0] += t;"
KERNELS = {
    "barrier": (
        "__shared__ int s[64]; s[t] = i * i; __syncthreads(); a[i] = s[63 - t];",
        set(),
    ),
    "no barrier": (
        "__shared__ int s[64]; s[t] = 0; __syncthreads(); s[t] = i; a[i] = s[63 - t];",
        {"race"},
    ),
    "race": (RACE, {"race"}),
    "unset": (
        "__shared__ long long s[64]; int x; if (t & 1) s[t] = x = t; a[i] = s[t] >> 40; b[i] = x;",
        {"uninitialized"},
    ),
    "lock": (
        "if (t % 16 == 0) { while (atomicCAS(b, 0, 1)) {} __threadfence(); a[0] += i;"
        " __threadfence(); atomicExch(b, 0); }",
        set(),
    ),
    "lock with no fence": (
        "if (t == 0) { while (atomicCAS(b, 0, 1)) {} a[0] += i + 1; __threadfence();"
        " atomicExch(b, 0); }",
        {"race"},
    ),
    "deadlock": ("if (i == 0) while (atomicAdd(b, 0) == 0) {}", {"deadlock"}),
    "shuffles": (
        "long long v = -i; for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);"
        " a[i] = v; b[i] = __ballot_sync(~0u, t % 3) + __reduce_min_sync(~0u, -t);",
        set(),
    ),
    "bad shuffles": (
        "a[i] = __shfl_sync(~0u, t, 1, 48); b[i] = __shfl_up_sync(~0u, t, -1);",
        {"barrier-divergence"},
    ),
    "local array": (
        "int v[4]; for (int j = 0; j < 4; j++) v[j] = i * j; a[i] = v[t % 5];",
        {"out-of-bounds"},
    ),
    "heap": (
        "if (t < 2) { int* p = (int*)malloc(8); p[0] = i; a[i] = p[t]; if (i) free(p); }",
        {"uninitialized", "leak"},
    ),
    "asynchrony and tensor cores": (
        "__shared__ __align__(16) int s[64]; __shared__ long long bar; unsigned at ="
        " __cvta_generic_to_shared(s), x; float c[4] = {1, 2, 3, 4};"
        ' if (t == 0) asm volatile("mbarrier.init.b64 [%0], 64;" :: "l"(&bar)); a[i] = i << 22 | 7;'
        ' asm volatile("bar.sync 1, 64; cp.async.ca.shared.global [%0], [%1], 4; { .reg .pred p;'
        " cp.async.mbarrier.arrive.noinc.b64 [%2]; W: mbarrier.test_wait.parity.b64 p, [%2], 0;"
        ' @!p bra W; }" :: "r"(at + 4 * t), "l"(a + i), "l"(&bar));'
        ' asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(x) :'
        ' "r"(at + t % 8 * 16)); asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32'
        ' {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};" : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]),'
        ' "+f"(c[3]) : "r"(x)); b[i] = __float_as_int(c[t % 4]);',
        set(),
    ),
    "wild pointer": ("if (i == 70) *(int*)(-8LL << 40) = 1;", {"out-of-bounds"}),
    "printf": ('if (t < 2) printf("%d %s\\n", -i, "left");', set()),
}
WITNESS_COLUMNS = [
    (codes.READ, history.LATEST),
    (codes.READ, history.OTHER),
    (codes.WRITE, history.LATEST),
]


def observe(body, seed, args=None):
    run = launch(body, 2, 64, args=args or (ints(128), ints(128)), seed=seed)
    values = [each.tolist() for each in run.args]
    return run.findings, run.notes, run.error, run.output, values, run.outcome.work


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", KERNELS)
def test_python_and_machine_code_give_the_same_run(name, seed, monkeypatch):
    body, kinds = KERNELS[name]
    monkeypatch.delenv(core.PLAIN_PYTHON, raising=False)
    compiled = observe(body, seed)
    assert {each.kind for each in compiled[0]} == kinds
    monkeypatch.setenv(core.PLAIN_PYTHON, "1")
    assert observe(body, seed) == compiled


@pytest.mark.parametrize("element", ["int", "char"])
def test_runs_of_lanes_give_what_single_lanes_do(element, monkeypatch):
    body = f"""__shared__ {element} s[400]; {element} v = 1, *p = b[0] ? s : ({element}*)a;
        for (int* step = b + 1; step < b + 21; step += 5) {{
            int at = (step[0] ? t : i) + t / 16 * step[1] + step[2];
            if (step[3] >> t % 32 & 1) {{
                if (step[4] & 1) v += p[at];
                if (step[4] & 2) p[at] = step[4] & 4 ? v + t : 7;
            }}
            if (step[4] & 8) __syncthreads();
        }}"""
    dice, kinds = random.Random(0), set()
    choices = [0, 0, 1], [0, 0, 2, -8], [0, 0, 1, 32], [-1, -1, 0x5555, 0xFFFFF0], range(16)
    monkeypatch.setattr(runs, "SHORTEST", 33)  # which only Python sees
    for seed in range(20):
        args = ints(400), np.int32([seed % 2, *(dice.choice(each) for each in 4 * choices)])
        monkeypatch.delenv(core.PLAIN_PYTHON, raising=False)
        compiled = observe(body, seed, args)
        monkeypatch.setenv(core.PLAIN_PYTHON, "1")
        assert observe(body, seed, args) == compiled
        kinds |= {each.kind for each in compiled[0]}
    assert "race" in kinds


def test_a_debugger_stops_in_a_check_and_sees_its_variables(monkeypatch):
    monkeypatch.setenv(core.PLAIN_PYTHON, "1")
    commands = "tbreak judging._judge\ncontinue\np 'lanes', lane, thread_of(m, stamp)\ncontinue\n"
    shown = io.StringIO()
    debugger = pdb.Pdb(stdin=io.StringIO(commands), stdout=shown, nosigint=True, readrc=False)
    names = {"launch": launch, "judging": judging}
    debugger.run(f"run = launch({RACE!r}, 1, 2)", names)
    assert found(names["run"]) == [("race", 3)]
    assert f"{judging.__file__}(" in shown.getvalue()
    assert "('lanes', 0, 1)" in shown.getvalue()


def test_the_page_on_a_launch_shows_the_witnesses_that_the_machine_keeps(monkeypatch):
    page = (files.ROOT / "docs" / "launch.md").read_text(encoding="utf-8")
    table, on_access = [], races.on_access

    def watch(m, access_class, lanes):
        on_access(m, access_class, lanes)
        if m.access.space == codes.SHARED:
            cells = [m.block.floor // m.tick]
            for kept, which in WITNESS_COLUMNS:
                stamp = history.stamp_at(m, history.history_of(m, kept), which, 0)
                parts = stamp // m.tick, judging.thread_of(m, stamp), judging.pc_of(m, stamp)
                cells.append(parts if stamp else "")
            table.append(" ".join(f"| {' | '.join(map(str, cells))} |".split()))

    monkeypatch.setenv(core.PLAIN_PYTHON, "1")
    monkeypatch.setattr(races, "on_access", watch)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert table == re.findall(r"^\| threads? [^|]*(.*)", page, re.MULTILINE)
    (finding,) = names["run"].findings
    assert str(finding).startswith(re.search(r"```text\n(.*)", page)[1])
