"""What an engine is asked to do: allocate some arrays, then launch kernels on them in order."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cuda_pitfalls.compiler.module import Entry, Module, Parameter
from cuda_pitfalls.support.rounding import divide_up, round_up

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, int, int]
Symbol: TypeAlias = tuple[Module, str]

ALIGNMENT = 512
PAGE_BYTES = 2 * 2**20
WARP_SIZE = 32
HOST_CRASH = "SIGSEGV"  # in place of a CUDA error, when the driver kills the host process


def raw_bytes(array: Array) -> NDArray[np.uint8]:
    """A view, if the array is in C order."""
    return array.reshape(-1).view(np.uint8)


@dataclass(frozen=True, eq=False)
class Buffer:
    content: Array
    is_pinned: bool = False  # in host memory that the GPU can reach


class Pointer(NamedTuple):
    buffer: Buffer
    offset: int = 0


class ReadThrough(NamedTuple):
    """An entry of the argument table that is itself a pointer, and not the address of one."""

    buffer: Buffer
    offset: int

    def read(self, size: int) -> bytes:
        return raw_bytes(self.buffer.content)[self.offset : self.offset + size].tobytes()


Argument: TypeAlias = bytes | Pointer | ReadThrough


@dataclass(frozen=True, eq=False)
class Launch:
    kernel: Entry
    grid: Shape
    block: Shape
    args: tuple[Argument, ...]
    shared_mem: int = 0
    cooperative: bool = False
    mismatches: tuple[tuple[str, str], ...] = ()  # (parameter, how its argument does not fit it)
    is_raw: bool = False  # its arguments were neither checked nor converted

    @property
    def block_count(self) -> int:
        return math.prod(self.grid)

    @property
    def threads_per_block(self) -> int:
        return math.prod(self.block)

    @property
    def warps_per_block(self) -> int:
        return divide_up(self.threads_per_block, WARP_SIZE)

    @property
    def thread_span(self) -> int:
        """The thread numbers that a block takes, with the empty lanes of its last warp."""
        return self.warps_per_block * WARP_SIZE

    @property
    def passed(self) -> list[tuple[Parameter, Argument]]:
        return list(zip(self.kernel.parameters, self.args, strict=True))

    @property
    def buffers(self) -> list[tuple[str, Buffer]]:
        """Those among the arguments, each with its parameter's name."""
        return [(each.name, to.buffer) for each, to in self.passed if not isinstance(to, bytes)]


class Layout(NamedTuple):
    offsets: dict[Buffer, int]
    size: int


class Limit(NamedTuple):
    name: str
    asked: int
    most: int


class Refusal(NamedTuple):
    error: str
    reason: str
    limit: Limit | None = None

    @property
    def kills_host(self) -> bool:
        return self.error == HOST_CRASH


class Plan:
    """It only ever grows, so an engine can go on from where it was."""

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self.launches: list[Launch] = []
        self.variables: dict[Symbol, Array] = {}
        self.refusals: dict[int, Refusal] = {}  # by the number of the launch
        self.numbers: dict[Buffer, int] = {}
        self.kernels: dict[Entry, None] = {}
        self.layout = Layout({}, 0)
        self.array_bytes = 0
        self._free = range(0)  # what is left of the page that small arrays share

    def add_buffer(self, buffer: Buffer) -> None:
        """As `cudaMalloc` does in a fresh process: small arrays share a page, large ones do not."""
        self.numbers[buffer] = len(self.buffers)
        self.buffers.append(buffer)
        self.array_bytes += buffer.content.nbytes
        (offsets, size), needed = self.layout, round_up(buffer.content.nbytes or 1, ALIGNMENT)
        if needed > PAGE_BYTES // 2:
            offsets[buffer], size = size, size + round_up(needed, PAGE_BYTES)
        else:
            if needed > len(self._free):
                self._free = range(size, size := size + PAGE_BYTES)
            offsets[buffer], self._free = self._free.start, self._free[needed:]
        self.layout = Layout(offsets, size)

    def add_variable(self, symbol: Symbol, content: Array) -> None:
        self.variables[symbol] = content

    def add_launch(self, launch: Launch, refusal: Refusal | None) -> None:
        if refusal:
            self.refusals[len(self.launches)] = refusal
        self.launches.append(launch)
        self.kernels[launch.kernel] = None

    @property
    def modules(self) -> list[Module]:
        launched = (kernel.module for kernel in self.kernels)
        return list(dict.fromkeys([*launched, *(module for module, _ in self.variables)]))

    def name_of(self, buffer: Buffer, launch: Launch | None = None) -> str:
        """The name of the parameter that it is passed as, in `launch` if it is used there."""
        for each in (launch, *self.launches) if launch else self.launches:
            for name, passed in each.buffers:
                if passed is buffer:
                    return name
        return f"array {self.numbers[buffer] + 1}"
