"""What passes between a notebook's process and its GPU worker."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cuda_pitfalls.work.card import Card


class Hello(NamedTuple):
    card: Card
    driver: str


class Slice(NamedTuple):
    """An array. Its bytes travel on their own, after the job and after the answer."""

    offset: int
    size: int
    is_pinned: bool


class ArrayAddress(NamedTuple):
    array: int
    offset: int
    is_table_entry: bool = False  # the table holds this pointer itself, and not its address


class Rows(NamedTuple):
    """Bytes of an array, or of a variable."""

    memory: int | tuple[int, str]
    offset: int
    shape: tuple[int, ...] = (8,)
    strides: tuple[int, ...] = (1,)


class Transfer(NamedTuple):
    to: Rows
    source: Rows | ArrayAddress | bytes | int


class Call(NamedTuple):
    module: int
    symbol: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    cooperative: bool
    args: list[bytes | ArrayAddress]
    addresses: list[tuple[int, int, ArrayAddress]]  # within arguments: in which, and where
    opts_in: bool  # to more shared memory than 48 KiB


@dataclass
class Job:
    arena_bytes: int
    arrays: list[Slice]
    cubins: list[bytes]
    variables: dict[tuple[int, str], bytes]
    calls: list[Call]
    transfers: dict[int, list[Transfer]]  # by the number of calls before them
    has_state: bool  # whether it changes its modules, which must then be loaded afresh
    is_timed: bool


@dataclass
class Answer:
    refusals: dict[int, str] = field(default_factory=dict)
    lasting_error: str | None = None
    milliseconds: float | None = None
    trouble: str = ""  # why the job could not be run at all
    variables: dict[tuple[int, str], bytes] = field(default_factory=dict)

    @property
    def is_fatal(self) -> bool:
        """The worker can do no more, and sends no arrays."""
        return bool(self.lasting_error or self.trouble)
