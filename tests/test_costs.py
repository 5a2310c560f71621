"""Sectors, passes and idle lanes, for any kernel."""

import numpy as np
import pytest

from cuda_pitfalls import Host, Kernel, lesson

SOURCE = """__global__ void k(const int* index, const float* x, float* out, int active) {
    __shared__ float tile[1024];
    for (int i = threadIdx.x; i < 1024; i += 32) tile[i] = 0;
    __syncwarp();
    int at = index[threadIdx.x];
    if (threadIdx.x < active) out[blockIdx.x * 32 + threadIdx.x] = x[at] + tile[at];
}"""


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_are_those_of_the_rules(seed):
    rng = np.random.default_rng(seed)
    index, active = rng.integers(0, 4 << 2 * seed, 32, np.int32), int(rng.integers(1, 33))
    blocks = 700  # more accesses than a replay keeps
    args = index, np.zeros(1024, np.float32), np.zeros(32 * blocks, np.float32), active
    cuda = Host()
    for _ in range(2):
        cuda.launch(Kernel(SOURCE, "k"), blocks, 32, args)
    costs = {(each.line, each.variable): each for each in cuda.run("simulator").costs()}
    x, tile, words = costs[6, "x"], costs[6, "tile"], np.unique(index[:active])
    assert x.requests == tile.requests == 2 * blocks
    assert (x.cost, x.least) == (x.requests * len({*words // 8}), x.requests * -(-len(words) // 8))
    assert tile.cost == tile.requests * np.bincount(words % 32).max()
    assert x.idle_lanes == x.requests * (32 - active)


def test_a_lab_names_the_line_that_wastes_most():
    lab = lesson("bank_conflicts", "simulator")
    said = repr(lab.costs(**lab.lesson.failing))
    assert said.startswith("Counted on the simulator:")
    assert "lanes meet in one bank" in said
