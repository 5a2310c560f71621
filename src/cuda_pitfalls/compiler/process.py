"""Compiles in a process that can be lost without harm.

NVRTC ends its process on an interrupt, cannot be stopped, and may take any time and memory.
"""

import atexit
import contextlib
import marshal
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls.compiler import nvrtc
from cuda_pitfalls.confinement.walls import unconfined
from cuda_pitfalls.support import cache, progress
from cuda_pitfalls.support.errors import CompileError, PitfallsError, SetupError

MAX_SECONDS = 20  # of the processor's time, which the machine's load does not stretch
MAX_BYTES = 2**30
_MOST_KEPT_BYTES = 128 * 2**20
_MOST_FAILURES = 32
_LOOK_SECONDS = 0.05
RUNAWAY = "Look for a macro or a template that multiplies itself, or a huge array or unrolling."


class Request(NamedTuple):
    text: str
    file_name: str
    headers: dict[str, str]
    options: list[str]
    name_expressions: list[str]
    product: str  # "PTX" or "CUBIN"


class Output(NamedTuple):
    code: bytes | None  # None if the compiler refused
    log: str
    lowered_names: tuple[str, ...]


class _PastLimitError(Exception):
    """Its text is the limit."""


class Compiler:
    """Its worker starts on first use, and goes when it is idle, has grown, or must be stopped."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._worker: subprocess.Popen[bytes] | None = None
        self.is_wanted = True  # another thread may clear this, to end a compilation

    def compile(self, request: Request, shown_name: str) -> Output:
        options = [*request.options, *(f"-I{folder}" for folder in nvrtc.header_folders())]
        message = marshal.dumps(tuple(request._replace(options=options)))
        with self._lock:
            try:
                # A worker that was kept may have gone since, through no fault of this request.
                if self._worker and isinstance(output := self._ask(message), Output):
                    return output
                if isinstance(output := self._ask(message), Output):
                    return output
            except BaseException:
                self.stop()
                raise
        ending = signal.Signals(-output).name if output < 0 else f"status {output}"
        raise CompileError(
            f"{shown_name} does not compile: the compiler crashed ({ending}). {RUNAWAY}"
        )

    def stop(self) -> None:
        if worker := self._worker:
            self._worker = None
            with contextlib.suppress(BrokenPipeError), worker:
                worker.kill()

    def disown(self) -> None:
        """A forked process needs a worker of its own, and must not keep its parent's alive."""
        if self._worker:
            self._worker.returncode = 0  # so it is neither killed nor waited for
        self.stop()
        self._lock = threading.Lock()

    def _ask(self, message: bytes) -> Output | int:
        """The answer, or the exit status of a worker that gave none."""
        worker = self._worker = self._worker or _start()
        assert worker.stdin and worker.stdout  # noqa: PT018
        try:
            unsent = memoryview(message)
            while unsent:
                unsent = unsent[os.write(worker.stdin.fileno(), unsent) :]
            self._supervise(worker.pid, worker.stdout.fileno())
            output = Output(*marshal.load(worker.stdout))
        except (BrokenPipeError, EOFError):
            status = worker.wait()
            self.stop()
            return status
        if _usage(worker.pid)[1] > _MOST_KEPT_BYTES:
            self.stop()
        return output

    def _supervise(self, pid: int, answers: int) -> None:
        """Returns when the worker answers or dies."""
        before, watcher = _usage(pid)[0], select.poll()
        watcher.register(answers, select.POLLIN)
        with progress.line(after=3) as show:
            while not watcher.poll(1000 * _LOOK_SECONDS):
                if not self.is_wanted:
                    raise CompileError("The compilation was given up.")
                seconds, size = _usage(pid)
                if size > MAX_BYTES:
                    raise _PastLimitError(f"{MAX_BYTES >> 20:,} MiB")
                if seconds - before > MAX_SECONDS:
                    raise _PastLimitError(f"{MAX_SECONDS} s")
                show(f"Compiling: {seconds - before:.0f} s")


def _start() -> subprocess.Popen[bytes]:
    script, library = Path(__file__).with_name("worker.py"), nvrtc.library_path()
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-S", script, library],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # an interrupt goes to a whole group
        )
    except OSError as error:
        raise SetupError(f"The compiler's process did not start: {error.strerror}.") from None


@unconfined
def _usage(pid: int) -> tuple[float, int]:
    """The processor's seconds so far, and the bytes of memory now."""
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    user_ticks, system_ticks, pages = (int(fields[index]) for index in (11, 12, 21))
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGESIZE")


COMPILER = Compiler()
atexit.register(COMPILER.stop)
os.register_at_fork(after_in_child=COMPILER.disown)

_compiler = ContextVar("compiler", default=COMPILER)
# The compiler's refusal, or the limit that was passed. A crash may not be the source's fault.
_failures: dict[str, Output | str] = {}


def output_for(request: Request, shown_name: str) -> Output:
    """A failure is remembered, since a lab asks again at each move of a slider."""
    key = cache.digest(request)
    if (answer := _failures.get(key)) is None:
        try:
            answer = _compiler.get().compile(request, shown_name)
        except _PastLimitError as limit:
            answer = str(limit)
        if isinstance(answer, str) or answer.code is None:
            if len(_failures) >= _MOST_FAILURES:
                _failures.clear()
            _failures[key] = answer
    if isinstance(answer, str):
        raise CompileError(f"{shown_name} does not compile within the limit of {answer}. {RUNAWAY}")
    return answer


@contextlib.contextmanager
def meanwhile(fill_cache: Callable[[], object]) -> Iterator[None]:
    """Calls it beside the block, with a second worker. An error waits for whoever asks again."""
    second = Compiler()

    def call() -> None:
        _compiler.set(second)
        with progress.sent_to(lambda _: None), contextlib.suppress(PitfallsError):
            fill_cache()

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    try:
        yield
        thread.join()
    finally:
        second.is_wanted = False
        thread.join()
        second.stop()
