"""The worker's copies between launches, on a mock of a card whose memory is the host's."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

from cuda_pitfalls import Kernel
from cuda_pitfalls.gpu import driver, pool, worker
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.plan import raw_bytes
from tests.test_cupy_host_code import RIGHT, explored  # noqa: F401


def at(address, c_type, count=1):
    return np.ctypeslib.as_array((c_type * count).from_address(int(address)))


def mock_launch(_function, asked, table):
    """It adds twice what the real kernels do, so that a simulated value in its results shows."""
    first = at(table[0], ctypes.c_uint64)[0]
    size = at(table[-1], ctypes.c_int)[0]
    if asked.symbol == "add":
        at(first, ctypes.c_float, size)[:] += 2 * at(table[1], ctypes.c_float)[0]
    else:
        rows = at(table[0] if "pair" in asked.symbol else first, ctypes.c_uint64, 2)
        at(rows[1], ctypes.c_float, size)[:] = at(rows[0], ctypes.c_float, size) + 4


class MockWorker:
    is_alive = True

    def hello(self):
        return Card("Mock"), ""

    def output(self):
        return ""

    def run(self, job, contents, _seconds):
        session, arena = object.__new__(worker.Session), np.zeros(job.arena_bytes, np.uint8)
        runtime = SimpleNamespace(memcpy=lambda *a: ctypes.memmove(*a[:3]), memcpyDefault=4)
        errors = SimpleNamespace(CUDADriverError=KeyError)
        session._cupy = SimpleNamespace(cuda=SimpleNamespace(runtime=runtime, driver=errors))
        module = SimpleNamespace(get_function=lambda _: SimpleNamespace(ptr=0))
        session._load = session._load_once = lambda _: module
        session._zeroed_arena = lambda _: arena.ctypes.data
        arrays = [each.copy() for each in contents]
        return session.run(job, list(map(raw_bytes, arrays))), arrays


@pytest.fixture(autouse=True)
def mock_gpu(monkeypatch):
    monkeypatch.setattr(pool, "Worker", MockWorker)
    monkeypatch.setattr(pool.atexit, "register", lambda _: None)
    monkeypatch.setattr(pool.Gpu, "_release_when_idle", lambda _: None)
    monkeypatch.setattr(pool, "_gpu_or_reason", lambda gpu=pool.Gpu(): gpu)  # noqa: B008
    monkeypatch.setattr(driver, "call", lambda *_: None)
    monkeypatch.setattr(driver, "launch", mock_launch)


@pytest.mark.parametrize("name", RIGHT)
def test_every_value_of_cupy_host_code_comes_from_the_card(explored, name):  # noqa: F811
    result = explored(RIGHT[name], "gpu").run(n=20)
    assert (result.device, result.findings) == ("Mock", [])
    assert (result.output - result.expected).tolist() == [1.5 if name == "between" else 2] * 20


def test_streams_that_race_stay_on_the_simulator_and_say_so(explored):  # noqa: F811
    body = "y = cp.asarray(x); bump(y, stream=cp.cuda.Stream(non_blocking=True)); return y"
    result = explored(body, "gpu").run()
    assert (result.device, "its streams race" in result.notes[-1]) == ("simulator", True)


@pytest.mark.parametrize(("name", "parameter"), [("table", "float** p"), ("pair", "Pair p")])
def test_tables_and_structs_get_the_cards_addresses(name, parameter):
    source = f"struct Pair {{ float *a, *b; }};\n__global__ void {name}({parameter}, int n) {{}}"
    x = np.arange(4, dtype="f4")
    run = Kernel(source, name)(1, 1, ([x[:2], x[2:]], 2), on="gpu")
    assert run.args[0][1].tolist() == [4, 5]


def test_a_view_keeps_its_alignment_on_the_card(monkeypatch):
    seen = []

    def launch(_function, _asked, table):
        seen.extend(int(at(each, ctypes.c_uint64)[0]) for each in table)

    monkeypatch.setattr(driver, "launch", launch)
    x = np.arange(99, dtype="f4")
    run = Kernel("__global__ void k(int* a, float* b) {}", "k")(
        1, 1, (np.zeros(1, "i4"), x[67:70]), on="gpu"
    )
    assert ((seen[1] - seen[0]) % 256, run.args[1].tolist()) == (12, [67, 68, 69])
