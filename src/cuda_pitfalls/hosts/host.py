"""Host code in Python: allocations and launches, with NumPy arrays for their contents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from cuda_pitfalls.compiler.module import Entry, Parameter
from cuda_pitfalls.device import engines
from cuda_pitfalls.device.run import Run
from cuda_pitfalls.device.script import Script
from cuda_pitfalls.hosts import arguments
from cuda_pitfalls.support.errors import ArgumentError, UsageError
from cuda_pitfalls.work.outcome import Options
from cuda_pitfalls.work.plan import (
    Argument,
    Array,
    Buffer,
    Launch,
    Pointer,
    ReadThrough,
    raw_bytes,
)

MAX_MALLOC_BYTES = 2**31
UNSET_BYTE = 0xCD  # what `malloc` leaves in place of zeros


class Launchable(Protocol):
    entry: Entry


@dataclass(frozen=True)
class DeviceArray:
    """A pointer to device memory. Adding a number moves it by that many elements, as in C."""

    pointer: Pointer

    @property
    def size(self) -> int:
        content = self.pointer.buffer.content
        return content.size - self.pointer.offset // content.itemsize

    def __len__(self) -> int:
        return self.size

    def __add__(self, elements: int) -> "DeviceArray":
        buffer, offset = self.pointer
        step = arguments.as_whole_number(elements, "What is added to a pointer")
        return DeviceArray(Pointer(buffer, offset + step * buffer.content.itemsize))

    def after(self, run: Run) -> Array:
        """The whole array, as `run` left it."""
        if self.pointer.buffer not in run.outcome.arrays:
            raise UsageError("That run is of other host code, or came before this allocation.")
        return run.outcome.arrays[self.pointer.buffer]

    def __repr__(self) -> str:
        return f"<device array of {self.size:,} {self.pointer.buffer.content.dtype}>"


@dataclass(frozen=True)
class Address:
    """C's `&value`."""

    value: Any


class Host:
    """Makes calls to a device. `run` replays them, in order, on fresh memory."""

    def __init__(self, options: Options | None = None) -> None:
        self.script = Script(options or Options())  # for the calls that need an answer at once
        self._passed: dict[int, tuple[Array, DeviceArray]] = {}
        self._last_args: Sequence[Any] = ()

    def to_device(self, array: Array, pinned: bool = False) -> DeviceArray:
        """`cudaMalloc` and `cudaMemcpy`; or, `pinned`, a copy in `cudaMallocHost` memory."""
        return self._allocate(np.array(array, order="C"), pinned)

    def zeros(
        self, shape: int | Sequence[int], dtype: DTypeLike, pinned: bool = False
    ) -> DeviceArray:
        """`cudaMalloc` and `cudaMemset`."""
        return self._allocate(_zeros(shape, dtype), pinned)

    def malloc(
        self, shape: int | Sequence[int], dtype: DTypeLike, pinned: bool = False
    ) -> DeviceArray:
        """`cudaMalloc`, counted in elements. The memory is unset."""
        content = _zeros(shape, dtype)
        raw_bytes(content).fill(UNSET_BYTE)
        return self._allocate(content, pinned, is_unset=True)

    def copy_to_symbol(self, kernel: Launchable, name: str, array: Array) -> None:
        """`cudaMemcpyToSymbol`: what a `__constant__` or `__device__` variable starts as."""
        module = _entry_of(kernel).module
        variable = module.variable(name)
        element = module.declared(variable).type
        if not isinstance(array, np.ndarray | np.generic):
            raw = arguments.value_bytes(Parameter(name, element, 0, variable.size), array)
            array = np.frombuffer(raw, f"{element.kind}{element.size}")[0]
        arguments.check_storable(array, f"The variable `{name}`")
        arguments.check_elements(array, element, f"The variable `{name}`")
        if array.nbytes > variable.size:
            raise ArgumentError(
                f"The variable `{name}` has {variable.size:,} bytes, and got {array.nbytes:,}."
            )
        self.script.assign((module, variable.name), np.array(array, order="C"))

    def launch(
        self,
        kernel: Launchable,
        grid: Any,
        block: Any,
        args: Sequence[Any],
        shared_mem: int = 0,
        cooperative: bool = False,
    ) -> None:
        """`kernel<<<grid, block, shared_mem>>>(args...)`. A NumPy array gets an allocation."""
        entry = _entry_of(kernel)
        arguments.check_count(entry, args)
        bound = tuple(map(self._bind, entry.parameters, args))
        self._add(_launch(entry, grid, block, bound, shared_mem, cooperative), args)

    def launch_raw(
        self, kernel: Launchable, grid: Any, block: Any, args: Sequence[Any], shared_mem: int = 0
    ) -> None:
        """As `cupy.RawKernel` does: nothing is checked, and a Python number has 64 bits."""
        entry = _entry_of(kernel)
        arguments.check_count(entry, args)
        bound: list[Argument] = []
        mismatches, numbers = [], []
        for parameter, value in zip(entry.parameters, args, strict=True):
            if isinstance(value, DeviceArray) and parameter.type.kind == "P":
                bound.append(value.pointer)
                mismatch = arguments.array_mismatch(parameter, value.pointer.buffer.content.dtype)
            elif isinstance(value, int | float | np.generic) and parameter.type.kind != "P":
                bound.append(arguments.unchecked(parameter, given := np.asarray(value)))
                if mismatch := arguments.value_mismatch(parameter, given):
                    numbers.append((parameter.name, given))
            else:
                bound.append(self._bind(parameter, value))
                continue
            if mismatch:
                mismatches.append((parameter.name, mismatch))
        launch = _launch(entry, grid, block, bound, shared_mem)
        launch = replace(launch, mismatches=tuple(mismatches), numbers_given=tuple(numbers))
        self._add(replace(launch, is_raw=True), args)

    def launch_cooperative(
        self, kernel: Launchable, grid: Any, block: Any, table: Sequence[Any], shared_mem: int = 0
    ) -> None:
        """`cudaLaunchCooperativeKernel`. The driver reads each argument at its entry in `table`."""
        entry = _entry_of(kernel)
        arguments.check_count(entry, table)
        bound: list[Argument] = []
        for parameter, item in zip(entry.parameters, table, strict=True):
            if isinstance(item, Address):
                bound.append(self._bind(parameter, item.value))
            elif isinstance(item, DeviceArray):
                buffer, offset = item.pointer
                if not 0 <= offset <= buffer.content.nbytes - parameter.size:
                    raise ArgumentError(
                        f"The driver would read {arguments.describe(parameter)} from outside the"
                        " array that its entry points to."
                    )
                bound.append(ReadThrough(buffer, offset))
            else:
                raise ArgumentError(
                    f"The table's entry for {arguments.describe(parameter)} must be a pointer: "
                    f"a device array, or cuda.address_of(...). It is {type(item).__name__}."
                )
        values = [item.value if isinstance(item, Address) else item for item in table]
        self._add(_launch(entry, grid, block, bound, shared_mem, cooperative=True), values)

    @staticmethod
    def address_of(value: Any) -> Address:
        return Address(value)

    def get_last_error(self) -> str | None:
        """`cudaGetLastError`: why the last refused launch was refused. Asking clears it."""
        return self.script.get_last_error()

    def synchronize(self) -> str | None:
        """`cudaDeviceSynchronize`: waits, and gives the error of a kernel that failed as it ran."""
        return self.script.synchronize()

    def resident_blocks(
        self, threads: int, shared_mem: int = 0, kernel: Launchable | None = None
    ) -> int:
        """How many such blocks the card runs at once, as CUDA's occupancy calls would tell.

        Only with `kernel` do its registers and its own shared memory count.
        """
        threads = max(arguments.as_whole_number(threads, "threads"), 1)
        shared = arguments.as_whole_number(shared_mem, "shared_mem")
        entry = None if kernel is None else _entry_of(kernel)
        return self.script.resident_blocks(threads, shared, entry)

    def run(
        self, on: str = "auto", seed: int = 0, *, patience: float = 1, force: bool = False
    ) -> Run:
        """`patience` multiplies the time limits; `force` lets a launch that may hang on a GPU."""
        seed = arguments.as_whole_number(seed, "The seed")
        run = self.carry_out(Options(on, seed, patience, force))
        if engines.has_run_out_of_time(run):
            run.notes.append(engines.RAISE_PATIENCE)
        return run

    def carry_out(self, options: Options) -> Run:
        options = engines.settled(options)
        plan, outcome = self.script.replay(options)

        def as_left(value: Any) -> Any:
            if id(value) in self._passed:
                value = self._passed[id(value)][1]
            return outcome.arrays[value.pointer.buffer] if isinstance(value, DeviceArray) else value

        return Run(plan, options, outcome, [as_left(value) for value in self._last_args])

    def _allocate(
        self, content: Array, is_pinned: bool = False, is_unset: bool = False
    ) -> DeviceArray:
        arguments.check_storable(content, "This")
        self.script.allocate(buffer := Buffer(content, bool(is_pinned), is_unset))
        return DeviceArray(Pointer(buffer))

    def _bind(self, parameter: Parameter, value: Any) -> Argument:
        what = arguments.describe(parameter)
        if isinstance(value, np.ndarray) and parameter.type.kind == "P":
            arguments.check_storable(value, what)
            if id(value) not in self._passed:  # one array passed twice is one allocation
                self._passed[id(value)] = value, self._allocate(np.asarray(value, order="C"))
            value = self._passed[id(value)][1]
        if not isinstance(value, DeviceArray):
            return arguments.value_bytes(parameter, value)
        if parameter.type.kind != "P":
            raise ArgumentError(f"{what} is not a pointer, and got an array.")
        if not self.script.holds(value.pointer.buffer):
            raise ArgumentError(f"The array for {what} was allocated by other host code.")
        arguments.check_elements(value.pointer.buffer.content, parameter.type.target, what)
        return value.pointer

    def _add(self, launch: Launch, args: Sequence[Any]) -> None:
        self.script.launch(launch)
        self._last_args = args


def _zeros(shape: int | Sequence[int], dtype: DTypeLike) -> Array:
    given = np.ravel(shape).tolist()
    sizes = [arguments.as_whole_number(size, "An array's size") for size in given]
    size_in_bytes = math.prod(sizes) * np.dtype(dtype).itemsize
    if min(sizes, default=0) < 0 or size_in_bytes > MAX_MALLOC_BYTES:
        raise UsageError(
            f"An array must have from 0 bytes to {MAX_MALLOC_BYTES >> 30} GiB, and its size is"
            f" {shape}."
        )
    return np.zeros(sizes, dtype)


def _launch(
    kernel: Entry,
    grid: Any,
    block: Any,
    args: Sequence[Argument],
    shared_mem: int,
    cooperative: bool = False,
) -> Launch:
    shapes = arguments.as_shape(grid, "grid"), arguments.as_shape(block, "block")
    shared_mem = arguments.as_whole_number(shared_mem, "shared_mem")
    return Launch(kernel, *shapes, tuple(args), shared_mem, bool(cooperative))


def _entry_of(kernel: Launchable) -> Entry:
    if not isinstance(getattr(kernel, "entry", None), Entry):
        raise ArgumentError(f"This call begins with its kernel, and got {type(kernel).__name__}.")
    return kernel.entry
