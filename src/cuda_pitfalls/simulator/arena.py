"""The one stretch of memory in which all arrays lie, so that a stray access hits a neighbour."""

import mmap

import numpy as np

from cuda_pitfalls.simulator.storage import address_in, mapped
from cuda_pitfalls.work.plan import PAGE_BYTES, Array


class Arena:
    """It may move as it grows, so no view of it must be kept until then."""

    def __init__(self) -> None:
        self._pages, self.size = mapped(mmap.PAGESIZE, False), 0
        self.address = address_in(self.view())

    def grow(self, size: int, is_dense: bool) -> None:
        mapped(size, is_dense, self._pages)
        self.size, self.address = size, address_in(self.view())

    def view(self) -> Array:
        return np.frombuffer(self._pages, np.uint8)

    def release(self, offset: int, size: int) -> None:
        if size > PAGE_BYTES // 2:  # it has its pages to itself
            self._pages.madvise(mmap.MADV_DONTNEED, offset, size)
