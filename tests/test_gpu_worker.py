"""The worker can be lost in any way, and the next launch still works."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from cuda_pitfalls import NoGpuError
from cuda_pitfalls.gpu import jobs, pool
from tests.helpers import ints, launch, python

pytestmark = pytest.mark.gpu

# It ends by itself after about two seconds. The simulator's clock runs faster. Only steps forward
# count, because clock64() can jump back by many seconds while other processes fault on the card.
SLOW = """
    for (long long left = 4000000000ll, then = clock64(), now; left > 0; then = now)
        left -= max((now = clock64()) - then, 0ll);
    a[0] = 1;"""


def assert_works():
    run = launch("a[t] = t;", 1, 4, on="gpu")
    assert (run.error, run.args[0][:4].tolist()) == (None, [0, 1, 2, 3])


def test_each_call_gives_only_its_own_output():
    for word in ("a long first line", "second"):
        assert launch(f'printf("{word}");', 1, 1, on="gpu").output == word


def test_after_an_illegal_address():
    for _ in range(3):
        assert launch("a[1 << 28] = 1;", on="gpu").error == "cudaErrorIllegalAddress"
        assert_works()


def test_after_a_time_out(monkeypatch):
    assert_works()
    with monkeypatch.context() as patch:
        patch.setattr(pool, "TIME_LIMIT_SECONDS", 0.3)
        run = launch(SLOW, on="gpu")
    assert (run.error, run.findings) == ("cudaErrorLaunchTimeout", [])
    assert_works()


def test_after_the_worker_is_killed_mid_launch():
    assert (run := launch(SLOW, on="gpu")).args[0][0] == 1, run
    threading.Timer(0.8, os.kill, (pool.find_gpu().workers[0].pid, signal.SIGKILL)).start()
    assert launch(SLOW, on="gpu").error == "SIGKILL"
    assert_works()


def test_after_an_interrupt():
    launch(SLOW, on="simulator")
    threading.Timer(1, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        launch(SLOW, on="gpu")
    assert_works()


def test_when_the_card_has_no_room(monkeypatch):
    """The job asks for more than any card has, so nothing is really taken from others."""
    make_job = jobs.job_for

    def too_large(*arguments):
        job = make_job(*arguments)
        job.arena_bytes = 2**42
        return job

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "job_for", too_large)
        run = launch("a[0] = 5;", on="auto")
        with pytest.raises(NoGpuError, match="cudaErrorMemoryAllocation"):
            launch("a[0] = 5;", on="gpu")
    assert (run.device, run.args[0][0]) == ("simulator", 5)
    assert "cudaErrorMemoryAllocation" in run.notes[0]
    assert_works()


def test_each_call_has_a_fresh_heap_and_fresh_padding():
    for _ in range(3):
        run = launch("b[0] = malloc(3 << 20) != 0; b[1] = a[100]; a[100] = 9;", on="gpu")
        assert run.args[1][:2].tolist() == [1, 0]


def test_idle_workers_go_away(monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.2)
    assert_works()
    worker = psutil.Process(pool.find_gpu().workers[0].pid)
    assert psutil.wait_procs([worker], timeout=20)[1] == []
    monkeypatch.undo()
    assert_works()


def test_a_killed_notebook_leaves_no_worker():
    code = (
        "from tests.helpers import launch; launch('a[1 << 28] = 1;', on='gpu'); print(flush=True);"
        " input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as notebook:
        notebook.stdout.readline()
        workers = psutil.Process(notebook.pid).children()
        notebook.kill()
    assert workers
    deadline = time.monotonic() + 30
    while workers and time.monotonic() < deadline:
        time.sleep(0.2)
        workers = [
            each for each in workers if each.is_running() and each.status() != psutil.STATUS_ZOMBIE
        ]
    assert workers == []


def test_eight_learners_who_keep_crashing_do_not_disturb_each_other():
    code = """
        import sys
        from tests.helpers import ints, launch
        mine = int(sys.argv[1])
        for _ in range(4):
            assert launch("a[1 << 28] = 1;", on="gpu").error == "cudaErrorIllegalAddress"
            run = launch("a[t] = b[t] + t;", 1, 64, args=(ints(), ints(64, mine)), on="gpu")
            assert run.args[0].tolist() == list(range(mine, mine + 64))
        print(run.device)"""
    with ThreadPoolExecutor(8) as learners:
        devices = {
            done.stdout.strip()
            for done in learners.map(lambda number: python(code, number), range(8))
        }
    assert devices == {pool.find_gpu().card.name}


def test_arrays_of_changing_sizes_have_nothing_mapped_beside_them():
    for size in (64, 2**22, 64):
        assert launch("a[0] = 4;", args=(ints(size), ints()), on="gpu").args[0][0] == 4
    for index in ("-1", "1 << 19", "4000000000u"):
        assert launch(f"a[b[0] + ({index})] = 1;", on="gpu").error == "cudaErrorIllegalAddress"
