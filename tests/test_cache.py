import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cuda_pitfalls.support import cache
from tests.helpers import python

LAUNCH = """
    import numpy as np
    from cuda_pitfalls import Kernel
    kernel = Kernel("__global__ void k(int* a) { a[threadIdx.x] = 7 * threadIdx.x; }", "k")
    run = kernel(1, 3, (np.zeros(3, "i4"),), on="simulator")
    print(run.args[0])"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_PITFALLS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_thing_is_built_once_and_is_private(folder):
    builds = iter([b"first", b"second"])
    assert [cache.cached("kind", 1, lambda: next(builds)) for _ in range(2)] == [b"first"] * 2
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("failure", [errno.EROFS, errno.EACCES, errno.ENOSPC])
def test_a_read_only_or_full_disk_only_costs_time(folder, monkeypatch, failure):
    assert cache.cached("kind", "old", lambda: b"kept") == b"kept"

    def fail(path, *_):
        raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(Path, "write_bytes", fail)
    monkeypatch.setattr(Path, "touch", fail)
    assert cache.cached("kind", "old", lambda: b"rebuilt") == b"kept"
    assert cache.cached("kind", "new", lambda: b"built") == b"built"
    assert len(list(folder.rglob("*"))) == 2


def test_the_least_used_go_when_it_is_full(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 10_000)
    for number in range(50):
        cache.cached("kind", number, lambda: bytes(1000))
    assert 8000 < sum(path.stat().st_size for path in folder.glob("kind/*")) <= 10_000


def test_two_processes_fill_a_cold_cache_and_a_truncated_one_is_rebuilt(folder):
    with ThreadPoolExecutor() as both:
        runs = list(both.map(python, [LAUNCH] * 2))
    assert [run.stdout for run in runs] == ["[ 0  7 14]\n"] * 2
    assert max(run.stderr.count("Building the simulator") for run in runs) == 1  # as in a log
    assert python(LAUNCH).stderr == ""
    for path in folder.glob("*/*"):
        os.truncate(path, path.stat().st_size // 2)
    assert python(LAUNCH).stdout == "[ 0  7 14]\n"


def test_another_cpu_model_builds_its_own(folder, tmp_path_factory, monkeypatch):
    python(LAUNCH)
    older_cpu = tmp_path_factory.mktemp("cpu")
    (older_cpu / "sitecustomize.py").write_text(
        "import llvmlite.binding as llvm\n"
        "llvm.get_host_cpu_name = lambda: 'generic'\n"
        "llvm.get_host_cpu_features = llvm.FeatureMap\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(older_cpu), prepend=os.pathsep)
    run = python(LAUNCH)
    assert run.stdout == "[ 0  7 14]\n"
    assert "Building the simulator" in run.stderr
