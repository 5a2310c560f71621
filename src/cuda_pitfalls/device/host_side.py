"""What the device needs of a program that has memory of its own."""

from typing import NamedTuple, Protocol

import numpy as np

from cuda_pitfalls.work.calls import Place
from cuda_pitfalls.work.plan import Array

# Unset memory on the host holds this in each aligned word: a huge float, and a negative int.
UNSET_WORD = 0xE1B57AD3
_UNSET_BYTES = np.frombuffer(UNSET_WORD.to_bytes(4, "little"), np.uint8)


class Shortage(NamedTuple):
    room: int  # the bytes that are there; 0 if the address itself is bad
    is_freed: bool = False
    allocated_at: Place | None = None
    freed_at: Place | None = None


class HostSide(Protocol):
    def read(self, address: int, size: int) -> Array: ...

    def write(self, address: int, content: Array) -> None: ...

    def shortage(self, address: int, size: int) -> Shortage | None:
        """None if these bytes are all within one array."""

    def reserve(self, size: int) -> tuple[int, range]:
        """New memory: its address, and addresses around it at which there is nothing else."""

    def release(self, address: int, size: int) -> None: ...

    def watch(self, address: int, size: int, is_watched: bool) -> None:
        """The device is to be told of each access to these bytes, or no longer."""

    def mark_unset(self, address: int, is_unset: Array) -> None:
        """The device is to be told of a read of these, which hold their part of `UNSET_WORD`."""

    def mark_set(self, address: int, size: int) -> None: ...

    def marked_unset(self, address: int, content: Array) -> Array | None:
        """Per byte, those that the host has not set since, and its own fresh ones; None if none."""

    def print(self, output: bytes, errors: bytes) -> None: ...


def unset_content(address: int, size: int) -> Array:
    return np.tile(_UNSET_BYTES, size // 4 + 2)[address % 4 :][:size]


def unset_in(content: Array, address: int) -> Array | None:
    """Per byte; None if all are set. One such word among others is taken for chance."""
    skipped = -address % 4
    is_unset = content[skipped:][: (len(content) - skipped) & -4].view(np.uint32) == UNSET_WORD
    if not is_unset.any():
        return None
    beside = np.concatenate([[True], is_unset, [True]])
    words = np.repeat(is_unset & (beside[:-2] | beside[2:]), 4)
    return np.pad(words, (skipped, len(content) - skipped - len(words))) if words.any() else None
