import json
from multiprocessing.connection import Pipe

import numpy as np
import pytest

from cuda_pitfalls.marking.wire import Reader, Writer


@pytest.fixture
def ends():
    out, into = Pipe(duplex=False)
    with out, into:
        yield Writer(into, lambda _: None), Reader(out, lambda held: held), into


def test_values_arrive_as_they_were(ends):
    writer, reader, _ = ends
    record = np.dtype([("a", "u1"), ("b", "f8", (2,))], align=True)
    value = {
        "plain": [None, True, 2**80, -0.0, float("inf"), "é\ud800", b"\0", 1j, (1, [()])],
        (1, 2): (np.float64(1), np.int8(-1), np.bool_(True), np.ones((), record)[()], record),
        "empty": np.zeros((0, 2), np.float16),
    }
    writer.send(value)
    arrived = reader.receive()
    assert arrived[1, 2] == value[1, 2]
    assert list(map(type, arrived[1, 2])) == list(map(type, value[1, 2]))
    assert all(repr(arrived[name]) == repr(value[name]) for name in ("plain", "empty"))


@pytest.mark.parametrize("seed", range(20))
def test_views_of_one_array_still_share_it(seed, ends):
    writer, reader, _ = ends
    rng = np.random.default_rng(seed)
    whole = np.asarray(rng.random((6, 8)), order=rng.choice(["C", "F"]))

    def cut():
        return slice(rng.integers(1, 5), None, rng.choice([-2, -1, 1, 3]))

    views = [whole[cut(), cut()].transpose(rng.permutation(2)) for _ in range(3)]
    arrived = []
    for view in views:
        writer.send(view, shares_memory=True)
        arrived.append(reader.receive())
    for view, copy in zip(views, arrived, strict=True):
        assert (copy.tolist(), copy.strides) == (view.tolist(), view.strides)
        assert copy.ctypes.data - arrived[0].ctypes.data == view.ctypes.data - views[0].ctypes.data


@pytest.mark.parametrize(
    ("shape", "dtype", "offset", "strides"),
    [(1, "O", 0, 8), (2, "i8", 0, 8), (1, "i8", -8, 8), (5, "i8", 0, 2**62), (2, "i8", 0, -8)],
)
def test_a_forged_array_is_refused(shape, dtype, offset, strides, ends):
    _, reader, pipe = ends
    layout = ["tuple", shape], ["dtype", dtype], offset, ["tuple", strides]
    pipe.send_bytes(json.dumps([["array", 0, 8, 0, ["bytes", 0], *layout], 1]).encode())
    pipe.send_bytes(b"A" * 8)
    with pytest.raises((TypeError, ValueError)):
        reader.receive()
