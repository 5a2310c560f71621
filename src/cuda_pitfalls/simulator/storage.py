"""Zeroed host memory for the machine. Pages that it never touches cost nothing."""

import contextlib
import ctypes
import mmap
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cuda_pitfalls.confinement.walls import unconfined
from cuda_pitfalls.simulator.native.pointers import CACHE_LINE, Struct
from cuda_pitfalls.support.errors import CannotSimulateError

Record = TypeVar("Record", bound=Struct)

_MAPPED_FROM = 256 * 1024
HUGE_PAGE = 2 * 2**20
_NO_RESERVE = 0x4000  # Linux's MAP_NORESERVE


def address_in(array: NDArray[np.generic]) -> int:
    return int(array.__array_interface__["data"][0])


@unconfined
def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def mapped(size: int, is_dense: bool, pages: mmap.mmap | None = None) -> mmap.mmap:
    """New pages, or `pages` made larger, which may move them."""
    try:
        if pages is None:
            pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _NO_RESERVE)
        else:
            pages.resize(size)
    except OSError as error:
        raise CannotSimulateError(
            f"The simulator cannot get {size >> 20:,} MiB of memory."
        ) from error
    with contextlib.suppress(OSError):
        pages.madvise(mmap.MADV_HUGEPAGE if is_dense else mmap.MADV_NOHUGEPAGE)
    return pages


def zeroed(size: int, is_dense: bool = False) -> NDArray[np.uint8]:
    """Aligned to a cache line. Memory that will all be used gets huge pages, which fault less."""
    alignment = HUGE_PAGE if is_dense and size >= _MAPPED_FROM else CACHE_LINE
    if size < _MAPPED_FROM:
        memory = np.zeros(size + alignment, np.uint8)
    else:
        memory = np.frombuffer(mapped(size + 2 * alignment, is_dense), np.uint8)
    start = -address_in(memory) % alignment
    return memory[start : start + size]


def as_table(first: Struct, count: int) -> NDArray[np.void]:
    """A copy of `count` records, with a column for each field."""
    fields = first.fields.values()
    layout: Any = {
        "names": list(first.fields),
        "formats": [
            (each.type.c_type, each.size // each.type.stride) if each.in_place else np.int64
            for each in fields
        ],
        "offsets": [each.offset for each in fields],
        "itemsize": first.stride,
    }
    content = ctypes.string_at(first.address, count * first.stride)
    table: NDArray[np.void] = np.frombuffer(content, layout)
    return table


class Storage:
    """Keeps memory alive for as long as native code may hold its address."""

    def __init__(self) -> None:
        self._kept: list[NDArray[np.generic]] = []

    def keep(self, array: NDArray[np.generic]) -> int:
        self._kept.append(array)
        return address_in(array)

    def take(self, size: int, is_dense: bool = False) -> int:
        return self.keep(zeroed(size, is_dense))

    def wipe(self) -> None:
        for array in self._kept:
            array.fill(0)

    def copy_of(self, content: bytes) -> int:
        return self.keep(np.frombuffer(bytearray(content), np.uint8))

    def records(self, kind: type[Record], count: int = 1) -> Record:
        return kind(self.take(kind.stride * count))
