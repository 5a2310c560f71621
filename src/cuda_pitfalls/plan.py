"""What an engine is asked to do: allocate some arrays, then launch kernels on them in order."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from cuda_pitfalls.compiler.module import Entry, Module

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, int, int]
Symbol: TypeAlias = tuple[Module, str]

ALIGNMENT = 512
PAGE_BYTES = 2 * 2**20


@dataclass(frozen=True, eq=False)
class Buffer:
    content: Array
    is_pinned: bool = False  # in host memory that the GPU can reach


class Pointer(NamedTuple):
    buffer: Buffer
    offset: int = 0


class ReadThrough(NamedTuple):
    """An entry of the argument table that is itself a pointer, and not the address of one."""

    pointer: Pointer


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

    @property
    def block_count(self) -> int:
        return math.prod(self.grid)

    @property
    def threads_per_block(self) -> int:
        return math.prod(self.block)

    def buffer_named(self, parameter: str) -> Buffer | None:
        for each, argument in zip(self.kernel.parameters, self.args, strict=True):
            if each.name == parameter and not isinstance(argument, bytes):
                return (argument.pointer if isinstance(argument, ReadThrough) else argument).buffer
        return None


class Layout(NamedTuple):
    offsets: dict[Buffer, int]
    size: int


@dataclass(frozen=True, eq=False)
class Plan:
    buffers: tuple[Buffer, ...]
    launches: tuple[Launch, ...]
    variables: Mapping[Symbol, Array] = field(default_factory=dict)

    @functools.cached_property
    def layout(self) -> Layout:
        """As `cudaMalloc` does in a fresh process: small arrays share a page, large ones do not."""
        offsets, size, free, free_end = {}, 0, 0, 0
        for buffer in self.buffers:
            needed = max(-(-buffer.content.nbytes // ALIGNMENT), 1) * ALIGNMENT
            if needed > PAGE_BYTES // 2:
                offsets[buffer], size = size, size + -(-needed // PAGE_BYTES) * PAGE_BYTES
                continue
            if free + needed > free_end:
                free, free_end, size = size, size + PAGE_BYTES, size + PAGE_BYTES
            offsets[buffer], free = free, free + needed
        return Layout(offsets, size)

    def name_of(self, buffer: Buffer, launch: Launch | None = None) -> str:
        """The name of the parameter that it is passed as, in `launch` if it is used there."""
        for each in (launch, *self.launches) if launch else self.launches:
            for parameter in each.kernel.parameters:
                if each.buffer_named(parameter.name) is buffer:
                    return parameter.name
        return f"array {self.buffers.index(buffer) + 1}"
