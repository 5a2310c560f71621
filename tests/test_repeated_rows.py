"""What is worked out once for a loop, or remembered from its last pass, changes no result."""

import numpy as np
import pytest

from cuda_pitfalls import Kernel
from cuda_pitfalls.simulator.translate import hoisting
from cuda_pitfalls.simulator.translate.program import translate
from tests.helpers import found, ints, launch

THREADS, CELLS, PASSES, IDLE = 64, 256, 6, -1000
# One row reads and one writes, wherever the tables send them.
SOURCE = f"""
template <class T> __global__ void k(T* g, int* reads, int* writes, int* in_shared, T* seen) {{
    __shared__ T s[{CELLS}];
    int t = threadIdx.x;
    for (int c = t; c < {CELLS}; c += {THREADS}) s[c] = 0;
    for (int pass = 0; pass < {PASSES}; pass++) {{
        __syncthreads();
        T* cells = in_shared[pass] ? s : g;
        int at = pass * {THREADS} + t;
        if (reads[at] != {IDLE}) seen[at] = cells[reads[at]];
        if (writes[at] != {IDLE}) cells[writes[at]] = pass % 3 * {THREADS} + t + 1;
    }}
}}"""


def some_shape(rng, is_for_writing):
    t, width = np.arange(THREADS), rng.choice([4, 8, 16, 32])
    shapes = [t, t[::-1], 2 * t, t // width * (width + 1) + t % width, rng.permutation(100)[t]]
    return rng.choice(shapes if is_for_writing else [*shapes, 0 * t, t // width, t % width])


def some_passes(rng, is_for_writing):
    """Mostly the last pass's shape, shifted; at times with other lanes, or with one astray."""
    passes, shape, active = [], some_shape(rng, is_for_writing), np.ones(THREADS, bool)
    for _ in range(PASSES):
        shape = some_shape(rng, is_for_writing) if rng.random() < 0.2 else shape
        active = rng.random(THREADS) < rng.choice([0.1, 0.5, 1]) if rng.random() < 0.4 else active
        half = is_for_writing != (rng.random() < 0.1)
        cells = shape + half * CELLS // 2 + rng.integers(CELLS // 2 - shape.max())
        if rng.random() < 0.1:
            cells[rng.integers(THREADS)] = rng.integers(CELLS)
        passes.append(np.where(active, cells, IDLE))
    return np.array(passes, np.int32)


def by_hand(reads, writes, in_shared, dtype):
    """The global cells, what was read, and whether there was a race."""
    memory, seen, has_race = np.zeros((2, CELLS), dtype), np.zeros(reads.shape, dtype), False
    for number, (read, written) in enumerate(zip(reads, writes, strict=True)):
        cells, writers = memory[in_shared[number]], np.flatnonzero(written != IDLE)
        seen[number, read != IDLE] = cells[read[read != IDLE]]
        cells[written[writers]] = number % 3 * THREADS + writers + 1
        meets = (written[writers, None] == read) | (written[writers, None] == written)
        has_race |= bool((meets & (writers[:, None] != np.arange(THREADS))).any())
    return memory[0], seen, has_race


@pytest.mark.parametrize(
    ("element", "dtype"), [("unsigned char", "u1"), ("int", "i4"), ("double", "f8")]
)
def test_a_row_whose_lanes_lie_differently_from_pass_to_pass(element, dtype):
    kernel, races = Kernel(SOURCE, f"k<{element}>"), 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        tables = some_passes(rng, False), some_passes(rng, True)
        in_shared = np.sort(rng.integers(2, size=PASSES, dtype=np.int32))
        args = np.zeros(CELLS, dtype), *tables, in_shared, np.zeros((PASSES, THREADS), dtype)
        run = kernel(1, THREADS, args, on="simulator", seed=seed)
        cells, seen, has_race = by_hand(*tables, in_shared, dtype)
        assert {each.kind for each in run.findings} == ({"race"} if has_race else set()), seed
        assert has_race or ((run.args[0] == cells).all() and (run.args[4] == seen).all()), seed
        races += has_race
    assert 40 < races < 160


@pytest.mark.parametrize(
    ("access", "kind"),
    [
        ("a[t + 11 * n]", "out-of-bounds"),
        ("a[t + 2 - n]", "out-of-bounds"),
        ("*(int*)((char*)(a + t) + n / 3)", "misaligned"),
        ("(n < 3 ? a : b)[t + 1]", "out-of-bounds"),
    ],
)
def test_a_fault_in_only_the_last_pass(access, kind):
    def run(passes):
        body = f"int sum = 0;\nfor (int n = 0; n < {passes}; n++) sum += {access};\nb[0] = sum < 0;"
        return found(launch(body, 1, 32, args=(ints(64), ints(32))))

    assert run(3) == []
    assert (kind, 4) in run(4)


def test_heap_memory_that_is_freed_between_two_passes():
    run = launch("""
        int* p = new int(5);
        for (int n = 0; n < 3; n++) {
            a[n] = *p;
            if (n == 1) delete p;
        }""")
    assert [line for _, line in found(run)] == [5]


def test_a_loop_does_not_work_out_again_what_it_does_not_change():
    source = """__global__ void k(int* a, int n, int by) {
        int t = threadIdx.x;
        for (int pass = 0; pass < n; pass++)
            if (by) a[t * 2 + 1] += t / by + a[t * 2 + 1] % 2 + pass;
    }"""
    kernel = Kernel(source, "k")
    assert kernel(1, 4, (ints(8), 3, 0), on="simulator").args[0].tolist() == [0] * 8
    assert kernel(1, 4, (ints(8), 3, 2), on="simulator").args[0][1::2].tolist() == [4, 4, 7, 7]
    in_loop = [op.name for op in translate(kernel.entry, False).code.ops if op.loop]
    assert "rem.s32" in in_loop
    assert not {"div.s32", "mad.wide.s32"}.intersection(in_loop)


def test_that_leaves_the_schedule_and_the_count_of_work_as_they_were(monkeypatch):
    def run():
        translate.cache_clear()
        done = launch(
            "for (int n = 0; n < 3000; n++) a[t * 2 + 1] = atomicAdd(b, 1);",
            1,
            32 * 3,
            args=(ints(200), ints()),
        )
        return done.args[0].tolist(), done.outcome.work

    hoisted = run()
    monkeypatch.setattr(hoisting, "_MOST_PER_LOOP", 0)
    assert run() == hoisted
