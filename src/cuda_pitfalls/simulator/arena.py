"""The one stretch of memory in which all arrays lie, so that a stray access hits a neighbour."""

import mmap

import numpy as np

from cuda_pitfalls.simulator.storage import HUGE_PAGE, address_in, mapped
from cuda_pitfalls.work.plan import PAGE_BYTES, Array


class Arena:
    """It may move as it grows, so no view of it must be kept until then."""

    def __init__(self) -> None:
        self._pages: mmap.mmap | None = None
        self.size = self.address = self._start = 0

    def grow(self, size: int, is_dense: bool) -> None:
        is_first, self._pages = self._pages is None, mapped(size + HUGE_PAGE, is_dense, self._pages)
        if is_first:  # so that it can have huge pages, which fault far less
            self._start = -address_in(np.frombuffer(self._pages, np.uint8)) % HUGE_PAGE
        self.size = size
        self.address = address_in(self.view())

    def view(self) -> Array:
        return np.frombuffer(self._pages or b"", np.uint8, self.size, self._start)

    def release(self, offset: int, size: int) -> None:
        if self._pages and size > PAGE_BYTES // 2:  # it has its pages to itself
            self._pages.madvise(mmap.MADV_DONTNEED, self._start + offset, size)
