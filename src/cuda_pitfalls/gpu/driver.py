"""The calls of the CUDA driver that CuPy lacks, or wraps with help that would hide a mistake."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from cuda_pitfalls.errors import NoGpuError
from cuda_pitfalls.gpu.messages import Step
from cuda_pitfalls.plan import PAGE_BYTES

_ON_DEVICE, _PINNED, _READ_WRITE = 1, 1, 3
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


def launch(function: int, step: Step, table: Sequence[int]) -> None:
    # A size that does not fit is passed as the largest that does, which is refused in its turn.
    sizes = (
        c_uint(size if 0 <= size < 2**32 else 2**32 - 1)
        for size in (*step.grid, *step.block, step.shared_bytes)
    )
    common = c_void_p(function), *sizes, None, (c_void_p * len(table))(*table)
    if step.cooperative:
        call("cuLaunchCooperativeKernel", *common)
    else:
        call("cuLaunchKernel", *common, None)


class Arena:
    """Device memory with nothing mapped on either side, so that leaving it is always an error."""

    _GUARD = 2**36

    def __init__(self, size: int) -> None:
        self._size, self._span = c_size_t(size), c_size_t(size + 2 * self._GUARD)
        self._reserved, handle, zero = c_uint64(), c_uint64(), c_uint64(0)
        properties = (c_int * 8)(_PINNED, 0, _ON_DEVICE, 0)
        access = (c_int * 3)(_ON_DEVICE, 0, _READ_WRITE)
        call("cuMemCreate", byref(handle), self._size, properties, zero)
        call(
            "cuMemAddressReserve",
            byref(self._reserved),
            self._span,
            c_size_t(PAGE_BYTES),
            zero,
            zero,
        )
        self.start = self._reserved.value + self._GUARD
        call("cuMemMap", c_uint64(self.start), self._size, zero, handle, zero)
        call("cuMemRelease", handle)  # the mapping keeps it alive
        call("cuMemSetAccess", c_uint64(self.start), self._size, access, c_size_t(1))

    def free(self) -> None:
        call("cuMemUnmap", c_uint64(self.start), self._size)
        call("cuMemAddressFree", self._reserved, self._span)
