"""Chooses what a film has room for: the times around some moments, and the cells then in use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cuda_pitfalls.compiler.debug_info import CType
from cuda_pitfalls.device.footage import NEVER, Bytes, Camera, Stretch
from cuda_pitfalls.simulator.naming import Cell
from cuda_pitfalls.simulator.state import codes, film
from cuda_pitfalls.support.rounding import divide_up
from cuda_pitfalls.work.plan import WARP_SIZE, Array

EVENTS = 1200  # in a film; a run with more has gaps
_SHOTS = 5 * EVENTS
_MOST_GRIDS, _MOST_ROWS, _ROWS_OF_A_SMALL_ARRAY = 10, 18, 6
_WIDEST_ROW, _FEW_CELLS, _LARGEST_CELL = 36, 96, 32
_OWN_EVENTS = 10
_SPACES = (codes.SHARED, codes.GLOBAL, codes.VARIABLE)
_WORD, _BYTE = CType("unsigned", "u", 4), CType("unsigned char", "u", 1)


@dataclass(frozen=True)
class Grid:
    """Some rows of an array. The cells on show are numbered through all grids, from `first` on."""

    whole: Cell
    block: int  # for shared memory, its place among the filmed blocks; else -1
    address: int
    element: CType
    columns: int
    rows: Array
    first: int

    @property
    def count(self) -> int:
        return self.whole.size // self.element.size

    @property
    def end(self) -> int:
        return self.first + len(self.rows) * self.columns

    @property
    def indices(self) -> Array:
        """Of its cells on show. The last row may run on past the array."""
        return np.ravel(self.rows[:, None] * self.columns + np.arange(self.columns))

    def row_name(self, row: int) -> tuple[str, int | None]:
        """All of a cell's name but its last subscript, and that of the row's first, if any."""
        name, shape = self.whole.name, self.whole.shape or ()
        if len(shape) > 1 and shape[-1] == self.columns:
            return name + "".join(f"[{n}]" for n in np.unravel_index(row, shape[:-1])), 0
        return name, None if self.whole.shape is None and self.count == 1 else row * self.columns

    def strips(self) -> Iterator[Bytes]:
        size = self.element.size
        for start in (self.rows * self.columns).tolist():
            count = min(self.columns, self.count - start)
            yield Bytes(self.block, self.address + start * size, count * size)

    def numbers_of(self, addresses: Array) -> Array:
        """-1 for what is not on show here."""
        index = (addresses - self.address) // self.element.size
        place = np.searchsorted(self.rows, index // self.columns).clip(max=len(self.rows) - 1)
        is_here = (self.rows[place] == index // self.columns) & (index < self.count)
        return np.where(is_here, self.first + place * self.columns + index % self.columns, -1)


def scenes(events: Array, moments: Sequence[int]) -> list[Stretch]:
    """Around each of these times."""
    times, moments = events["time"], sorted(set(moments))
    share, found = EVENTS // len(moments), list[Stretch]()
    is_short = len(times) < EVENTS
    for moment, following in zip(moments, [*moments[1:], NEVER], strict=True):
        at = int(np.searchsorted(times, moment))
        first = max(at - share // 3, 0)
        start = 0 if is_short else int(times[first]) if at and first else min(moment, times[0])
        end = NEVER if is_short or first + share >= len(times) else int(times[first + share])
        # A shot begins a little before its access is counted.
        start = max(int(start) - WARP_SIZE, found[-1].end if found else 0)
        end = max(min(end, following - WARP_SIZE), moment + 1)
        found.append(Stretch(start, end, _SHOTS // len(moments), moment))
    return found


def _events_of(camera: Camera, shots: Array, *kinds: int) -> Array:
    pcs = [pc for pc in np.unique(shots["pc"]).tolist() if camera.names.op(pc).kind in kinds]
    return np.isin(np.where(shots["kind"] == film.EVENT, shots["pc"], -2), pcs)


def writes(camera: Camera, shots: Array) -> Array:
    """For each shot, whether its event is a store or an atomic."""
    return _events_of(camera, shots, codes.STORE, codes.ATOMIC)


def accessed(camera: Camera, shots: Array) -> tuple[Array, Array]:
    """For each shot and lane whether it touches memory, and for each shot its block's place."""
    is_access = _events_of(camera, shots, codes.LOAD, codes.STORE, codes.ATOMIC)
    lanes = (shots["lanes"] * is_access)[:, None] >> np.arange(WARP_SIZE) & 1 == 1
    blocks = shots["first_thread"] // camera.names.launch.thread_span
    return lanes, (blocks != camera.blocks[0]).astype(np.int64)


def grids(
    camera: Camera, events: Array, moments: Sequence[int], focus: int | None, thread: int
) -> list[Grid]:
    """Of each array, the rows that are touched nearest to the moments.

    The address `focus` comes before all, and then what the thread's warp has just touched.
    """
    places = np.searchsorted(events["time"], moments)
    distances = np.abs(np.subtract.outer(np.arange(len(events)), places)).min(axis=1)
    own = np.flatnonzero(events["first_thread"] == thread // WARP_SIZE * WARP_SIZE)
    distances[own[own <= places.max()][-_OWN_EVENTS:]] = 0
    events = events[np.argsort(distances, kind="stable")[:EVENTS]]
    lanes, blocks = accessed(camera, events)
    addresses, counts = events["addresses"][lanes], lanes.sum(axis=1)
    blocks, is_write = blocks.repeat(counts), writes(camera, events).repeat(counts)
    if focus:
        addresses, blocks, is_write = (
            np.r_[focus, addresses],
            np.r_[0, blocks],
            np.r_[True, is_write],
        )
    blocks = np.where(addresses >> codes.SPACE_SHIFT == codes.SHARED, blocks, -1)
    keys = 4 * (addresses >> codes.REGION_SHIFT) + blocks + 1
    firsts = np.sort(np.unique(keys, return_index=True)[1]).tolist()
    cells = [(at, camera.names.cell(int(addresses[at]))) for at in firsts]
    shown = [(at, cell) for at, cell in cells if cell and cell.space in _SPACES and cell.size]
    written = set(keys[is_write].tolist())

    def order(entry: tuple[int, Cell]) -> tuple[bool, bool, int]:
        return entry[1].space != codes.SHARED, keys[entry[0]] not in written, keys[entry[0]]

    found: list[Grid] = []
    for at, cell in sorted(shown[:_MOST_GRIDS], key=order):
        start, first = int(addresses[at]) - cell.offset, found[-1].end if found else 0
        offsets = addresses[keys == keys[at]] - start
        found.append(_grid(cell, int(blocks[at]), start, offsets, first))
    return found


def _grid(cell: Cell, block: int, address: int, offsets: Array, first: int) -> Grid:
    element = cell.element
    if not (element.kind and 0 < element.size <= min(_LARGEST_CELL, cell.size)):
        element = _BYTE if cell.size % _WORD.size else _WORD
    count = cell.size // element.size
    used = offsets[(offsets >= 0) & (offsets < count * element.size)] // element.size
    shape = cell.pointer.buffer.content.shape if cell.pointer else cell.shape or ()
    is_roomy = min(count, 16 * len(np.unique(used // 16))) <= _FEW_CELLS
    if len(shape) > 1 and 4 <= shape[-1] <= (16 if is_roomy and cell.pointer else _WIDEST_ROW):
        columns = shape[-1]
    else:
        columns = min(16 if is_roomy else WARP_SIZE, count)
    columns = min(columns, film.STRIP_BYTES // element.size)
    row_count = divide_up(count, columns)
    if row_count <= _ROWS_OF_A_SMALL_ARRAY:
        rows = np.arange(row_count)
    else:
        touched, nearest = np.unique(used // columns, return_index=True)
        rows = np.sort(touched[np.argsort(nearest)[:_MOST_ROWS]])
        rows = rows if len(rows) else np.array([row_count - 1])
    return Grid(cell, block, address, element, columns, rows, first)
