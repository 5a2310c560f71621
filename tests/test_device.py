"""The device answers each call from where it was, and as a replay of its whole log would."""

import random

import numpy as np
import pytest

from cuda_pitfalls import Host, Kernel
from cuda_pitfalls.simulator.simulation import Simulation
from cuda_pitfalls.support import effort
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import Options
from cuda_pitfalls.work.plan import Plan

SOURCE = """__device__ int calls; __device__ int* kept;
#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void add(int* a, int n) { if (I < n) a[I] += I; if (I == 0) calls++; }
__global__ void bytes(int* a, int n) { if (I < 4 * n) ((char*)a)[I] ^= 1; }
__global__ void count(int* a, int n) { __threadfence(); atomicAdd(a + I % n, 1); }
__global__ void keep(int* a, int n) { if (I == 0) { delete kept; kept = new int(a[0] + calls); } }
__global__ void use(int* a, int n) { if (I < n && kept) a[I] -= *kept; }
__global__ void race(int* a, int n) { a[0] = a[0] * 0 + I % 2 * (n < 0) + 1; a[n - 1] = I; }
__global__ void expect(int* a, int n) { assert(a[0] == n); }
__global__ void wide(int* a, int n) { *(int4*)(a + n) = make_int4(1, 2, 3, 4); }
"""
SOUND = ("add", "bytes", "count", "keep", "use")


def kernel(name):
    return Kernel(SOURCE, name)


@pytest.mark.parametrize("seed", range(8))
def test_a_plan_that_grows_runs_as_it_does_all_at_once(seed):
    rng, cuda, arrays = random.Random(seed), Host(), []
    for _ in range(25):
        if not arrays or rng.random() < 0.3:
            arrays.append(cuda.zeros(rng.choice((2, 100, 300_000)), np.int32))
        array, name = rng.choice(arrays), rng.choice(SOUND)
        cuda.launch(kernel(name), rng.choice((1, 3, 70)), rng.choice((1, 64)), (array, len(array)))
    cuda.launch(kernel("race"), 2, 64, (cuda.zeros(2, np.int32), 2))
    whole, growing = cuda.run("simulator", seed), Plan()
    simulation = Simulation(growing, Options("simulator", seed, card=Card()))
    for operation in cuda.script.log:
        if operation in whole.plan.buffers:
            growing.add_buffer(operation)
        else:
            growing.add_launch(operation, None)
            assert simulation.catch_up() is None
    outcome = simulation.run()
    assert all((outcome.arrays[each.pointer.buffer] == each.after(whole)).all() for each in arrays)
    found = [{(each.kind, each.line) for each in one.findings} for one in (outcome, whole)]
    assert found[0] == found[1] >= {("race", 8)}


def test_a_wait_runs_only_what_is_new():
    cuda, add = Host(Options("simulator")), kernel("add")
    x = cuda.zeros(32, np.int32)
    with effort.metered() as meter:
        for _ in range(400):
            cuda.launch(add, 1, 32, (x, 32))
            assert (cuda.get_last_error(), cuda.synchronize()) == (None, None)
    with effort.metered() as replay:
        assert x.after(cuda.run("simulator"))[31] == 400 * 31
    assert meter.counts.tolist() == replay.counts.tolist()


def test_a_refusal_is_cleared_by_asking_and_a_kernels_error_is_not(on):
    cuda = Host(Options(on))
    x = cuda.zeros(8, np.int32)
    cuda.launch(kernel("add"), 1, 2000, (x, 8))
    assert cuda.synchronize() is None
    assert [cuda.get_last_error(), cuda.get_last_error()] == ["cudaErrorInvalidValue", None]
    cuda.launch(kernel("count"), 1, 8, (x, 8))
    cuda.launch(kernel("expect"), 1, 1, (x, 1))
    assert (cuda.synchronize(), cuda.run(on).findings) == (None, [])
    cuda.launch(kernel("expect"), 1, 1, (x, 2))
    assert cuda.get_last_error() is None
    assert {cuda.synchronize(), cuda.get_last_error(), cuda.synchronize()} == {"cudaErrorAssert"}


def test_a_wait_reports_what_only_optimised_code_does(on):
    cuda = Host(Options(on))
    x = cuda.zeros(8, np.int32)
    for offset, error in ((4, None), (1, "cudaErrorMisalignedAddress")):
        cuda.launch(kernel("wide"), 1, 1, (x, offset))
        assert cuda.synchronize() == error
