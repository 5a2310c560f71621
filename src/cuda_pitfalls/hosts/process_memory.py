"""Reads and writes the memory of a program's process."""

import contextlib
import os

import numpy as np

from cuda_pitfalls.confinement.walls import unconfined
from cuda_pitfalls.support.errors import SetupError
from cuda_pitfalls.work.plan import Array


class ProcessMemory:
    @unconfined
    def __init__(self, pid: int) -> None:
        try:
            self._file = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        except OSError as error:
            raise SetupError(
                f"This system does not let a process read its child's memory: {error.strerror}."
            ) from None

    def close(self) -> None:
        os.close(self._file)

    def peek(self, address: int, size: int) -> bytes:
        """Fewer bytes where the memory ends."""
        try:
            return os.pread(self._file, size, address)
        except (OSError, OverflowError):
            return b""

    def read(self, address: int, size: int) -> Array:
        content = np.zeros(size, np.uint8)
        with contextlib.suppress(OSError):  # an overrun has been reported
            os.preadv(self._file, [content.data], address)
        return content

    def write(self, address: int, content: Array) -> None:
        with contextlib.suppress(OSError):
            os.pwrite(self._file, np.ascontiguousarray(content).data, address)

    def poke(self, address: int, content: bytes) -> bool:
        try:
            return os.pwrite(self._file, content, address) == len(content)
        except (OSError, OverflowError):
            return False
