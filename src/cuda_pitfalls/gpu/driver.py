"""The calls of the CUDA driver that CuPy lacks, or wraps with help that would hide a mistake."""

import contextlib
import ctypes
import functools
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from cuda_pitfalls.gpu.messages import Call
from cuda_pitfalls.support.errors import NoGpuError
from cuda_pitfalls.support.rounding import round_up
from cuda_pitfalls.work.plan import PAGE_BYTES

_ON_DEVICE, _PINNED, _READ_WRITE = 1, 1, 3
_MANAGES_VIRTUAL_MEMORY, _MOST_DYNAMIC_SHARED = 102, 8
_WIDEST_GUARD = 2**34  # as far as a 32-bit index into an array of floats reaches
_RUNTIME_NAMES = {
    "CUDA_ERROR_LAUNCH_FAILED": "cudaErrorLaunchFailure",
    "CUDA_ERROR_OUT_OF_MEMORY": "cudaErrorMemoryAllocation",
}


class DriverError(Exception):
    """Its text is the error's name in CUDA's runtime API."""


@functools.cache
def library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise NoGpuError("no NVIDIA driver was found") from None


def call(function: str, *arguments: Any) -> None:
    if code := getattr(library(), function)(*arguments):
        text = c_char_p()
        library().cuGetErrorName(code, byref(text))
        name = (text.value or b"CUDA_ERROR_UNKNOWN").decode()
        raise DriverError(
            _RUNTIME_NAMES.get(name) or "cuda" + name.removeprefix("CUDA").title().replace("_", "")
        )


def launch(function: int, asked: Call, table: Sequence[int]) -> None:
    # A size that does not fit is passed as the largest that does, which is refused in its turn.
    sizes = (
        c_uint(size if 0 <= size < 2**32 else 2**32 - 1)
        for size in (*asked.grid, *asked.block, asked.shared_bytes)
    )
    if asked.opts_in:
        call("cuFuncSetAttribute", c_void_p(function), _MOST_DYNAMIC_SHARED, asked.shared_bytes)
    common = c_void_p(function), *sizes, None, (c_void_p * len(table))(*table)
    if asked.cooperative:
        call("cuLaunchCooperativeKernel", *common)
    else:
        call("cuLaunchKernel", *common, None)


class Arena:
    """Device memory with nothing mapped on either side, so that leaving it is an error."""

    def __init__(self, size: int) -> None:
        self.size = size
        with contextlib.ExitStack() as undo:
            is_supported = c_int()
            call("cuDeviceGetAttribute", byref(is_supported), _MANAGES_VIRTUAL_MEMORY, 0)
            self.start = (_guarded if is_supported.value else _plain)(size, undo)
            self._undo = undo.pop_all()

    def free(self) -> None:
        self._undo.close()


def _plain(size: int, undo: contextlib.ExitStack) -> int:
    """Other memory may lie beside it."""
    start = c_uint64()
    call("cuMemAlloc_v2", byref(start), c_size_t(size))
    undo.callback(call, "cuMemFree_v2", start)
    return start.value


def _guarded(size: int, undo: contextlib.ExitStack) -> int:
    grain, handle, zero = c_size_t(), c_uint64(), c_uint64(0)
    # CUmemAllocationProp and CUmemAccessDesc. No requirement on cuda.bindings, which has them, fits
    # every install: 13 asks for driver 580, and CuPy for CUDA 13 refuses 12.
    properties = (c_int * 8)(_PINNED, 0, _ON_DEVICE, 0)
    access = (c_int * 3)(_ON_DEVICE, 0, _READ_WRITE)
    call("cuMemGetAllocationGranularity", byref(grain), properties, 0)
    mapped = c_size_t(round_up(size, grain.value))
    call("cuMemCreate", byref(handle), mapped, properties, zero)
    undo.callback(call, "cuMemRelease", handle)
    start = c_uint64(_reserve(mapped.value, max(grain.value, PAGE_BYTES), undo))
    call("cuMemMap", start, mapped, zero, handle, zero)
    undo.callback(call, "cuMemUnmap", start, mapped)
    call("cuMemSetAccess", start, mapped, access, c_size_t(1))
    return start.value


def _reserve(size: int, grain: int, undo: contextlib.ExitStack) -> int:
    """Addresses between the widest guards that the process can get."""
    guard, reserved, zero = _WIDEST_GUARD, c_uint64(), c_uint64(0)
    while True:
        span = c_size_t(size + 2 * guard)
        try:
            call("cuMemAddressReserve", byref(reserved), span, c_size_t(grain), zero, zero)
        except DriverError:
            if (guard := guard // 4) < grain:
                raise
        else:
            undo.callback(call, "cuMemAddressFree", reserved, span)
            return reserved.value + guard
