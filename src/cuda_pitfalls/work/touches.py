"""The bytes that an operation reads or writes."""

import math
from typing import NamedTuple

import numpy as np

from cuda_pitfalls.work.plan import Array, Box, Memory

READ, WRITE, ATOMIC = 1, 2, 4


class Intervals:
    """Sorted and apart. Most are one interval, which needs no arrays."""

    __slots__ = ("_edges", "end", "first")

    def __init__(self, first: int, end: int, edges: Array | None = None) -> None:
        self.first, self.end, self._edges = first, end, edges

    @classmethod
    def between(cls, edges: Array) -> "Intervals":
        """From each even edge to the next."""
        return cls(int(edges[0]), int(edges[-1]), edges if len(edges) > 2 else None)

    @classmethod
    def where(cls, is_in: Array, first: int = 0) -> "Intervals | None":
        edges = np.flatnonzero(np.diff(is_in, prepend=False, append=False))
        return cls.between(edges + first) if len(edges) else None

    @classmethod
    def union(cls, starts: Array, stops: Array) -> "Intervals":
        order = np.argsort(starts, kind="stable")
        starts, stops = starts[order], np.maximum.accumulate(stops[order])
        gaps = np.flatnonzero(starts[1:] > stops[:-1])
        pairs = starts[np.r_[0, gaps + 1]], stops[np.r_[gaps, -1]]
        return cls.between(np.stack(pairs, axis=1).ravel())

    @classmethod
    def of(cls, box: Box) -> "Intervals":
        if (size := math.prod(box.shape)) == box.extent:
            return cls(box.offset, box.offset + size)
        starts = box.row_offsets() + box.offset
        return cls.union(starts, starts + box.shape[-1])

    @property
    def edges(self) -> Array:
        return np.array([self.first, self.end]) if self._edges is None else self._edges

    def joined(self, other: "Intervals") -> "Intervals":
        edges = np.concatenate([self.edges, other.edges])
        return Intervals.union(edges[::2], edges[1::2])

    def first_shared(self, other: "Intervals") -> int | None:
        """The first byte that is in both."""
        if self.first >= other.end or other.first >= self.end:
            return None
        if self._edges is None and other._edges is None:
            return max(self.first, other.first)
        mine, theirs = self.edges, other.edges
        nearest = np.searchsorted(theirs[1::2], mine[::2], side="right")
        starts = np.maximum(mine[::2], np.append(theirs[::2], self.end)[nearest])
        shared = starts[starts < mine[1::2]]
        return int(shared[0]) if len(shared) else None

    def is_same(self, other: "Intervals") -> bool:
        if (self.first, self.end) != (other.first, other.end):
            return False
        return self._edges is other._edges or np.array_equal(self.edges, other.edges)


class Touch(NamedTuple):
    memory: Memory
    kind: int
    intervals: Intervals
