"""What scripts time themselves with. Time is not simulated, and the run says so."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from cuda_pitfalls.hosts.cupy.api.arrays import Array
from cuda_pitfalls.hosts.cupy.api.streams import Event, get_elapsed_time


class Times(NamedTuple):
    name: str
    cpu_times: Array
    gpu_times: Array  # a row for each device

    def to_str(self, show_gpu: bool = False) -> str:
        return f"{self.name}: {len(self.cpu_times):,} runs, whose time is not simulated"

    def __repr__(self) -> str:
        return self.to_str()


def benchmark(
    func: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = float("inf"),
    devices: Any = None,
) -> Times:
    start, end, rows = Event(), Event(), list[tuple[float, float]]()
    for _ in range(n_warmup):
        func(*args, **kwargs or {})
    began = time.perf_counter()
    while len(rows) < n_repeat and not (rows and time.perf_counter() - began > max_duration):
        start.record()
        before = time.perf_counter()
        func(*args, **kwargs or {})
        seconds = time.perf_counter() - before
        end.record()
        end.synchronize()
        rows.append((seconds, get_elapsed_time(start, end) / 1000))
    times = np.reshape(rows, (-1, 2)).T
    return Times(name or getattr(func, "__name__", "function"), times[0], times[1:])


def mark(*_: Any, **__: Any) -> None:
    """For a profiler, of which there is none."""


@contextlib.contextmanager
def marked_range(*_: Any, **__: Any) -> Iterator[None]:
    yield
