"""A plane has a stamp for each cell of a region, and 0 for one that was never touched.

Shared memory's are plain arrays. Any other region may be huge, so its plane is a directory with an
entry for each *page* of 32 cells, and takes memory only for what is touched. An entry is one of:

- 0, or the stamp of the first cell if one warp's access stamped them all, lane by lane;
- minus the address of the page's stamps;
- in a large array of bytes, that less 1 for a packed page, where four cells share a word;
- for a strided page, [1][first stamp][the phases present][the stride's logarithm][10]: each thread
  in turn has 2, 4 or 8 cells, all with the same stamp.
"""

from cuda_pitfalls.simulator.native.marks import apart, inline, native, rare
from cuda_pitfalls.simulator.native.pointers import CACHE_LINE, I64
from cuda_pitfalls.simulator.native.primitives import (
    call,
    fill,
    first_lane,
    gather,
    lane_numbers,
    load_lanes,
    only,
    spread,
    store_lanes,
    words_in,
)
from cuda_pitfalls.simulator.native.words import Words
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.codes import ALL_LANES, HUGE_PAGE, PAGE_CELLS
from cuda_pitfalls.simulator.state.records import Machine, Pool

_PAGE_BYTES, _PAGE_SHIFT = 8 * PAGE_CELLS, PAGE_CELLS.bit_length() - 1
_FIRST_CHUNK, _LARGEST_CHUNK = 1 << 15, 1 << 25
_MADV_HUGEPAGE = 14
_PACKED_STAMP_SHIFT = 5
_SIGN = -(1 << 63)


@rare
def _add_chunk(m: Machine, pool: Pool) -> None:
    size = min(max(4 * pool.chunk_bytes, _FIRST_CHUNK), _LARGEST_CHUNK)
    chunk = call(m.malloc, size, 0, 0, 0)
    if chunk == 0:
        return
    if size > 2 * HUGE_PAGE:
        call(m.madvise, chunk + HUGE_PAGE & -HUGE_PAGE, size - HUGE_PAGE, _MADV_HUGEPAGE, 0)
    I64(chunk)[0], pool.chunks, pool.chunk_bytes = pool.chunks, chunk, size
    pool.next, pool.end = chunk + CACHE_LINE & -CACHE_LINE, chunk + size


@native
def _new_page(m: Machine, size: int) -> int:
    """Zeroed; or 0 if there is no memory, which ends the launch."""
    pool = m.access.region.pool
    if pool.next + size > pool.end:
        _add_chunk(m, pool)
    if pool.next + size > pool.end:
        m.status = codes.OUT_OF_MEMORY
        return 0
    fill(pool.next, 0, size)
    pool.next += size
    return pool.next - size


@inline
def _is_packed(entry: int) -> int:
    return entry >> 63 & entry & 1


@inline
def _unpacked(m: Machine, word: int, byte: int) -> int:
    """A word is [byte 0's stamp][whether the thread rises by one a byte][the bytes present]."""
    stamp = (word >> _PACKED_STAMP_SHIFT) + (byte * (word >> 4 & 1) << m.thread_shift)
    return stamp if word >> byte & 1 else 0


@rare
def _get_packed(m: Machine, entry: int, place: int) -> int:
    return _unpacked(m, I64(~entry)[place >> 2], place & 3)


@rare
def _pack(m: Machine, plane: I64, cell: int, stamp: int) -> bool:
    """Returns whether the stamp fits a packed page."""
    if plane[cell // PAGE_CELLS] == 0 and (page := _new_page(m, _PAGE_BYTES // 4)):
        plane[cell // PAGE_CELLS] = ~page
    if not _is_packed(plane[cell // PAGE_CELLS]):
        return False
    words, place, byte = I64(~plane[cell // PAGE_CELLS]), cell % PAGE_CELLS // 4, cell & 3
    word = words[place]
    for rises in range(2):
        first = stamp - (rises * byte << m.thread_shift)
        tried = first << _PACKED_STAMP_SHIFT | rises << 4 | word & 15 | 1 << byte
        fits = 0 < first < 1 << 63 - _PACKED_STAMP_SHIFT
        for other in range(4 if tried >> 4 != word >> 4 else 0):
            fits &= other == byte or _unpacked(m, tried, other) == _unpacked(m, word, other)
        if fits:
            words[place] = tried
            return True
    return False


@inline
def strided_entry(stamp: int, spacing: int) -> int:
    """With no phase yet; or 0 if the stamp does not fit."""
    if stamp >> 63 - codes.STRIDED_STAMP_SHIFT:
        return 0
    return (
        _SIGN | stamp << codes.STRIDED_STAMP_SHIFT | spacing << codes.SPACING_SHIFT | codes.STRIDED
    )


@inline
def _is_strided(entry: int) -> bool:
    return entry < 0 and entry & 3 == codes.STRIDED


@inline
def _spacing(entry: int) -> int:
    return entry >> codes.SPACING_SHIFT & 3


@inline
def has_spacing(entry: int, spacing: int) -> bool:
    return _is_strided(entry) and _spacing(entry) == spacing


@inline
def first_stamp(entry: int) -> int:
    return (entry & ~_SIGN) >> codes.STRIDED_STAMP_SHIFT


@inline
def has_phase(entry: int, phase: int) -> int:
    return entry >> codes.PHASES_SHIFT + phase & 1


@inline
def with_phase(entry: int, phase: int) -> int:
    return entry | 1 << codes.PHASES_SHIFT + phase


@inline
def _get_strided(m: Machine, entry: int, places: Words) -> Words:
    spacing = _spacing(entry)
    present = spread(entry >> codes.PHASES_SHIFT) >> (places & (1 << spacing) - 1) & 1 != 0
    return only(present, (places >> spacing << m.thread_shift) + first_stamp(entry))


@inline
def _in_page(m: Machine, entry: int, place: int) -> int:
    if entry >= 0:
        return entry + (place << m.thread_shift) if entry else 0
    if _is_strided(entry):
        return _get_strided(m, entry, spread(place))[0]
    return _get_packed(m, entry, place) if entry & 1 else I64(-entry)[place]


@rare
def _open_page(m: Machine, plane: I64, number: int) -> int:
    page = _new_page(m, _PAGE_BYTES)
    if page == 0:
        fill(m.access.region.pool.spare.address, 0, _PAGE_BYTES)
        return m.access.region.pool.spare.address
    if plane[number]:
        store_lanes(page, 8, ALL_LANES, get_run(m, plane, number * PAGE_CELLS, ALL_LANES))
    plane[number] = -page
    return page


@inline
def is_paged(m: Machine) -> bool:
    """Like all here, of the region of the access being made."""
    return m.access.space != codes.SHARED


@inline
def get(m: Machine, plane: I64, cell: int) -> int:
    return _in_page(m, plane[cell // PAGE_CELLS], cell % PAGE_CELLS) if is_paged(m) else plane[cell]


@inline
def place_if_open(plane: I64, cell: int, has_pages: bool) -> I64:
    """Null if the cell has no word to itself."""
    if not has_pages:
        return I64(plane.address + 8 * cell)
    page = -plane[cell // PAGE_CELLS]
    return I64(0 if page <= 0 or page & 3 else page + 8 * (cell % PAGE_CELLS))


@inline
def place_of(m: Machine, plane: I64, cell: int) -> I64:
    """Where the cell's stamp can be changed."""
    place = place_if_open(plane, cell, is_paged(m)).address
    return I64(place or _open_page(m, plane, cell // PAGE_CELLS) + 8 * (cell % PAGE_CELLS))


@inline
def put(m: Machine, plane: I64, cell: int, stamp: int) -> None:
    if not (m.access.region.is_packed and _pack(m, plane, cell, stamp)):
        place_of(m, plane, cell)[0] = stamp


@inline
def _in_one_page(lanes: int, first_cell: int) -> int:
    """Those whose cell is in the same page as the first one's."""
    lane = first_lane(lanes)
    return lanes & (1 << lane + PAGE_CELLS - (first_cell + lane) % PAGE_CELLS) - 1


@inline
def get_run(m: Machine, plane: I64, first_cell: int, lanes: int) -> Words:
    """Lane n has the cell `first_cell + n`. Other lanes get 0."""
    if not is_paged(m):
        return load_lanes(plane.address + 8 * first_cell, 8, lanes)
    stamps = spread(0)
    while lanes:
        some, lane = _in_one_page(lanes, first_cell), first_lane(lanes)
        entry, place = plane[(first_cell + lane) // PAGE_CELLS], (first_cell + lane) % PAGE_CELLS
        if _is_packed(entry):
            some = 1 << lane
            stamps |= only(some, spread(_get_packed(m, entry, place)))
        elif _is_strided(entry):
            stamps |= only(some, _get_strided(m, entry, lane_numbers() + (place - lane)))
        elif entry < 0:
            stamps |= load_lanes(8 * (place - lane) - entry, 8, some)
        elif entry:
            stamps |= only(some, (lane_numbers() + (place - lane) << m.thread_shift) + entry)
        lanes &= ~some
    return stamps


@apart
def get_lanes(m: Machine, plane: I64, lanes: int, part: int) -> Words:
    """Of each lane's cells, wherever they lie, the one with this number. Other lanes get 0."""
    cells = (words_in(m.access.offsets) >> m.access.region.cell_shift) + part
    places = cells & PAGE_CELLS - 1
    entries = gather((cells >> (_PAGE_SHIFT if is_paged(m) else 0)) * 8 + plane.address, lanes)
    if not is_paged(m):
        return entries
    is_open = (entries < 0) & (entries & 3 == 0)
    stamps = only(entries >= 1, (places << m.thread_shift) + entries)
    if is_open:
        stamps |= gather(places * 8 - entries, is_open)
    lanes = (entries < 0) & ~is_open
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        stamps |= only(1 << lane, spread(_in_page(m, entries[lane], places[lane])))
    return stamps


@inline
def put_run(m: Machine, plane: I64, first_cell: int, lanes: int, stamps: Words) -> None:
    if not is_paged(m):
        store_lanes(plane.address + 8 * first_cell, 8, lanes, stamps)
        return
    in_line = lanes & (stamps - (lane_numbers() << m.thread_shift) == stamps[0])
    if (
        in_line == ALL_LANES
        and first_cell % PAGE_CELLS == 0
        and plane[first_cell // PAGE_CELLS] >= 0
    ):
        plane[first_cell // PAGE_CELLS] = stamps[0]
        return
    while lanes:
        some, lane = _in_one_page(lanes, first_cell), first_lane(lanes)
        if m.access.region.is_packed and _pack(m, plane, first_cell + lane, stamps[lane]):
            some = 1 << lane
        else:
            store_lanes(place_of(m, plane, first_cell + lane).address - 8 * lane, 8, some, stamps)
        lanes &= ~some
