"""Runs compilers side by side, within limits, and leaves none of them behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls.compiler import toolkit
from cuda_pitfalls.compiler.process import RUNAWAY
from cuda_pitfalls.support import machine_share, progress
from cuda_pitfalls.support.errors import CompileError

MAX_SECONDS = 120  # of the processor's time, for each tool
MAX_BYTES = 4 * 2**30
QUIET_SECONDS = 2  # a small program takes less
_MOST_FILE_BYTES = 2**30
_MOST_LOG_BYTES = 2**20
_LOOK_SECONDS = 0.05


class Said(NamedTuple):
    succeeded: bool
    log: str


class Tools:
    """They work in `folder`. `title` is the program's name for the learner."""

    def __init__(self, folder: Path, title: str) -> None:
        self._folder, self._title = folder, title
        self._environment = toolkit.environment() | {"TMPDIR": "."}
        self._lock = threading.Lock()
        self._running: set[int] = set()
        self._is_stopped = False
        self._start = time.monotonic()

    def run(self, *command: str | Path) -> Said:
        """Only within a job of `side_by_side`."""
        limits = (
            f"ulimit -c 0; ulimit -t {MAX_SECONDS}; ulimit -v {MAX_BYTES >> 10};"
            f' ulimit -f {_MOST_FILE_BYTES >> 9}; exec "$@" 2>&1'
        )
        with tempfile.TemporaryFile(dir=self._folder) as log:
            with self._lock:
                if self._is_stopped:
                    raise futures.CancelledError
                tool = subprocess.Popen(
                    ["/bin/sh", "-c", limits, "sh", *command],
                    cwd=self._folder,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=subprocess.DEVNULL,
                    process_group=0,
                )
                self._running.add(tool.pid)
            # Until it is reaped, its number cannot become another process's.
            os.waitid(os.P_PID, tool.pid, os.WEXITED | os.WNOWAIT)
            with self._lock:
                self._running.remove(tool.pid)
            _, tool.returncode, usage = os.wait4(tool.pid, 0)
            if tool.returncode:
                self._check_limits(usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10)
            log.seek(0)
            return Said(not tool.returncode, log.read(_MOST_LOG_BYTES).decode(errors="replace"))

    def side_by_side(self, jobs: Sequence[Callable[[], object]]) -> None:
        """Raises the error of the first job in the list that has one."""
        self._is_stopped = False
        workers = max(2, machine_share.cpus())
        with futures.ThreadPoolExecutor(workers) as pool, progress.line(QUIET_SECONDS) as show:
            try:
                for job in [pool.submit(each) for each in jobs]:
                    while not futures.wait([job], _LOOK_SECONDS).done:
                        show(f"Building {self._title}: {time.monotonic() - self._start:.0f} s")
                    job.result()
            finally:
                self._stop()

    def _stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for group in self._running:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)

    def _check_limits(self, seconds: float, size: int) -> None:
        # A tool that doubles its memory fails at half of the limit.
        if seconds >= 0.95 * MAX_SECONDS or size >= 0.45 * MAX_BYTES:
            limit = f"{MAX_SECONDS} s and {MAX_BYTES >> 20:,} MiB"
            raise CompileError(
                f"{self._title} does not compile within the limits of {limit}. {RUNAWAY}"
            )
