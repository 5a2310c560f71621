"""Run as a program: holds a CUDA context, and runs the jobs that come down its connection."""

import contextlib
import ctypes
import functools
import os
import resource
import select
import signal
import statistics
import sys
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from cuda_pitfalls.gpu import driver
from cuda_pitfalls.gpu.messages import Answer, ArrayAddress, Call, Hello, Job, Rows, Transfer
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.plan import Array, row_offsets

_MOST_MODULES = 32
_TIMED_RUNS = 21


class Session:
    def __init__(self) -> None:
        import cupy

        self._cupy = cupy
        self._load_once = functools.lru_cache(_MOST_MODULES)(self._load)
        self._arena: driver.Arena | None = None
        cupy.cuda.runtime.free(0)  # makes the context

    def hello(self) -> Hello:
        runtime = self._cupy.cuda.runtime
        facts, version = runtime.getDeviceProperties(0), runtime.driverGetVersion()
        if facts["major"] < 7:
            raise RuntimeError(
                "this GPU is older than Volta, on which the lessons' behaviour depends"
            )
        card = Card(
            facts["name"].decode(),
            facts["multiProcessorCount"],
            facts["maxThreadsPerMultiProcessor"],
            facts["maxBlocksPerMultiProcessor"],
            facts["sharedMemPerMultiprocessor"],
            facts["reservedSharedMemPerBlock"],
            10 * facts["major"] + facts["minor"],
        )
        return Hello(card, f"CUDA {version // 1000}.{version % 1000 // 10}")

    def run(self, job: Job, arrays: list[Array]) -> Answer:
        """Leaves the results in `arrays`."""
        cupy, runtime = self._cupy, self._cupy.cuda.runtime
        modules = list(map(self._load if job.has_state else self._load_once, job.cubins))
        start = self._zeroed_arena(job.arena_bytes) if job.arena_bytes else 0
        pinned = {
            n: cupy.cuda.alloc_pinned_memory(max(each.size, 1))
            for n, each in enumerate(job.arrays)
            if each.is_pinned
        }
        places = [
            pinned[n].ptr if n in pinned else start + each.offset
            for n, each in enumerate(job.arrays)
        ]
        copies = list(zip(places, arrays, strict=True))
        variables = {
            key: np.frombuffer(bytearray(content), np.uint8)
            for key, content in job.variables.items()
        }
        for (module, name), content in variables.items():
            # One that no kernel uses has been optimised away.
            with contextlib.suppress(cupy.cuda.driver.CUDADriverError):
                copies.append((modules[module].get_global_var(name), content))
        for place, content in copies:
            runtime.memcpy(place, content.ctypes.data, content.nbytes, runtime.memcpyDefault)
        functions = (modules[asked.module].get_function(asked.symbol) for asked in job.calls)
        launches = [
            functools.partial(_launch, function.ptr, asked, places)
            for function, asked in zip(functions, job.calls, strict=True)
        ]

        def start_of(rows: Rows) -> int:
            if isinstance(rows.memory, int):
                return int(places[rows.memory] + rows.offset)
            return int(modules[rows.memory[0]].get_global_var(rows.memory[1]) + rows.offset)

        def transfer(before: int) -> None:
            if before in job.transfers:
                driver.call("cuCtxSynchronize")
            for each in job.transfers.get(before, ()):
                with contextlib.suppress(cupy.cuda.driver.CUDADriverError):  # as above
                    self._transfer(each, start_of, places)

        answer = _launch_all(launches, transfer)
        if answer.lasting_error:
            return answer
        for place, content in copies:
            runtime.memcpy(content.ctypes.data, place, content.nbytes, runtime.memcpyDefault)
        answer.variables = {key: content.tobytes() for key, content in variables.items()}
        if job.is_timed and not answer.refusals:
            answer.milliseconds = statistics.median(
                self._time(launches) for _ in range(_TIMED_RUNS)
            )
        return answer

    def _transfer(
        self, asked: Transfer, start_of: Callable[[Rows], int], places: list[int]
    ) -> None:
        """By way of the host, which serves for rows that lie in any way."""
        runtime = self._cupy.cuda.runtime

        def fetched(rows: Rows, is_read: bool) -> tuple[int, Array, Array]:
            offsets = row_offsets(rows.shape, rows.strides)
            first, end = int(offsets.min()), int(offsets.max()) + rows.shape[-1]
            start, span = start_of(rows) + first, np.empty(end - first, np.uint8)
            if is_read:
                runtime.memcpy(span.ctypes.data, start, span.nbytes, runtime.memcpyDefault)
            return start, span, np.ndarray(rows.shape, np.uint8, span, -first, rows.strides)

        to, source = asked
        start, span, rows = fetched(to, len(to.shape) > 1)
        if isinstance(source, ArrayAddress):
            source = _address(source, places)
        if isinstance(source, bytes):
            rows[...] = np.frombuffer(source, np.uint8).reshape(to.shape)
        else:
            rows[...] = source if isinstance(source, int) else fetched(source, True)[2]
        runtime.memcpy(start, span.ctypes.data, span.nbytes, runtime.memcpyDefault)

    def _time(self, launches: Sequence[Callable[[], None]]) -> float:
        start, end = self._cupy.cuda.Event(), self._cupy.cuda.Event()
        start.record()
        for launch in launches:
            launch()
        end.record()
        end.synchronize()
        return float(self._cupy.cuda.get_elapsed_time(start, end))

    def _load(self, cubin: bytes) -> Any:
        """The module is unloaded when nothing refers to it any more."""
        module = self._cupy.cuda.Module()
        module.load(cubin)
        return module

    def _zeroed_arena(self, size: int) -> int:
        if self._arena and self._arena.size != size:
            self._arena.free()
            self._arena = None
        self._arena = self._arena or driver.Arena(size)
        self._cupy.cuda.runtime.memset(self._arena.start, 0, size)
        return self._arena.start


def _launch_all(launches: Sequence[Callable[[], None]], transfer: Callable[[int], None]) -> Answer:
    refusals = {}
    try:
        for number, launch in enumerate(launches):
            transfer(number)
            try:
                launch()
            except driver.DriverError as error:
                refusals[number] = str(error)
        transfer(len(launches))
        driver.call("cuCtxSynchronize")
    except driver.DriverError as error:
        # A lasting error is also what each launch after it is refused with.
        lasting = str(error)
        return Answer({n: name for n, name in refusals.items() if name != lasting}, lasting)
    return Answer(refusals)


def _address(of: ArrayAddress, places: list[int]) -> bytes:
    return ((places[of.array] + of.offset) % 2**64).to_bytes(8, "little")


def _launch(function: int, asked: Call, places: list[int]) -> None:
    values, table = {}, []
    for number, argument in enumerate(asked.args):
        raw = argument if isinstance(argument, bytes) else _address(argument, places)
        if isinstance(argument, ArrayAddress) and argument.is_table_entry:
            table.append(int.from_bytes(raw, "little"))
        else:
            values[number] = ctypes.create_string_buffer(raw)
            table.append(ctypes.addressof(values[number]))
    for number, at, address in asked.addresses:
        ctypes.memmove(table[number] + at, _address(address, places), 8)
    driver.launch(function, asked, table)


def _exit_with_parent(connection: Connection) -> None:
    """Even in the middle of a kernel that never ends."""
    watcher = select.poll()
    watcher.register(connection.fileno(), select.POLLRDHUP)
    watcher.poll()
    os._exit(0)


def serve(connection: Connection) -> None:
    threading.Thread(target=_exit_with_parent, args=(connection,), daemon=True).start()
    try:
        session = Session()
        connection.send(session.hello())
    except Exception as error:  # CuPy fails in many ways when it does not fit the machine
        connection.send(
            f"CuPy could not start ({type(error).__name__}: {' '.join(str(error).split())[:300]})"
        )
        return
    while True:
        job: Job = connection.recv()
        arrays = [np.empty(each.size, np.uint8) for each in job.arrays]
        for array in arrays:
            connection.recv_bytes_into(array)
        try:
            answer = session.run(job, arrays)
        except Exception as error:
            answer = Answer(trouble=f"{error}"[:300])
        ctypes.CDLL(None).fflush(None)  # the kernel's printf
        connection.send(answer)
        if answer.is_fatal:
            return
        for array in arrays:
            connection.send_bytes(array.data)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # one lesson crashes this process on purpose
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
    os._exit(0)
