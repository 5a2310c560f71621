"""Who has touched each cell, per class of access.

Under barriers and full warp syncs alone, two witnesses per cell are enough: the latest access, and
the one furthest from it that nothing has ordered. With other synchronisation, the rest are listed.
"""

from cuda_pitfalls.simulator.checks.ordering import ORDERED, distance, thread_of
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import fill
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import History, Machine, Region

LATEST, OTHER, REST, PACKED = range(4)
_HEAD_BYTES = History.stride
_LINKS_SEARCHED = 48
_UNPACKED, _PACKED_STAMP_SHIFT = -1, 5


@inline
def history_of(m: Machine, access_class: int) -> History:
    base = m.block.history if m.access.space == codes.SHARED else 0
    return History(base + m.access.region.history[access_class])


@inline
def plane(region: Region, history: History, which: int) -> I64:
    return I64(history.address + _HEAD_BYTES + which * region.plane_bytes)


@inline
def floor_of(m: Machine) -> int:
    """Stamps below this are empty, from an earlier launch, or over for all who can reach them."""
    return m.block.floor if m.access.space == codes.SHARED else m.floor


@native
def _unpacked(m: Machine, word: int, byte: int) -> int:
    """A word is [byte 0's stamp][whether the thread rises by one a byte][the bytes present]."""
    stamp = (word >> _PACKED_STAMP_SHIFT) + (byte * (word >> 4 & 1) << m.thread_shift)
    return stamp if word >> byte & 1 else 0


@native
def _pack(m: Machine, words: I64, latest: I64, cell: int, stamp: int) -> bool:
    """In a large array of bytes, four of them share a word for as long as their stamps fit it."""
    word, byte = words[cell >> 2], cell & 3
    if word == _UNPACKED:
        return False
    for rises in range(2):
        first = stamp - (rises * byte << m.thread_shift)
        tried = first << _PACKED_STAMP_SHIFT | rises << 4 | word & 15 | 1 << byte
        fits = 0 < first < 1 << 63 - _PACKED_STAMP_SHIFT
        for other in range(4 if tried >> 4 != word >> 4 else 0):
            fits &= other == byte or _unpacked(m, tried, other) == _unpacked(m, word, other)
        if fits:
            words[cell >> 2] = tried
            return True
    for other in range(4):
        latest[cell - byte + other] = _unpacked(m, word, other)
    words[cell >> 2] = _UNPACKED
    return False


@inline
def packed_plane(region: Region, history: History) -> I64:
    return plane(region, history, PACKED) if region.is_packed else I64(0)


@inline
def get_latest(m: Machine, latest: I64, words: I64, cell: int) -> int:
    if words.address and words[cell >> 2] != _UNPACKED:
        return _unpacked(m, words[cell >> 2], cell & 3)
    return latest[cell]


@inline
def set_latest(m: Machine, latest: I64, words: I64, cell: int, stamp: int) -> None:
    if not (words.address and _pack(m, words, latest, cell, stamp)):
        latest[cell] = stamp


@native
def latest_at(m: Machine, history: History, cell: int) -> int:
    region = m.access.region
    return get_latest(m, plane(region, history, LATEST), packed_plane(region, history), cell)


@native
def drop_list(m: Machine, lists: I64, cell: int) -> None:
    index = lists[cell]
    while index:
        link = m.witnesses[index]
        index, link.next, m.spare_witnesses = link.next, m.spare_witnesses, index
        lists[cell] = 0


@rare
def _add_to_list(m: Machine, lists: I64, cell: int, stamp: int) -> None:
    thread = thread_of(m, stamp)
    lane = thread % codes.WARP_SIZE
    stamp -= lane << m.thread_shift
    floor, pointer = floor_of(m), I64(lists.address + 8 * cell)
    for _ in range(_LINKS_SEARCHED):
        index = pointer[0]
        if index == 0:
            break
        link, m.toil = m.witnesses[index], m.toil + 1
        if link.stamp == stamp:
            link.lanes |= 1 << lane
            return
        if thread_of(m, link.stamp) == thread - lane and link.stamp // m.tick <= stamp // m.tick:
            link.lanes &= ~(1 << lane)
        is_over = link.stamp < m.block.floor and distance(m, link.stamp, 0) == ORDERED
        if link.lanes == 0 or link.stamp < floor or is_over:
            pointer[0], link.next, m.spare_witnesses = link.next, m.spare_witnesses, index
        else:
            pointer = I64(link.address + 16)
    index = m.spare_witnesses
    if index:
        m.spare_witnesses = m.witnesses[index].next
    elif m.witness_count + 1 < m.witness_limit:
        index = m.witness_count = m.witness_count + 1
    else:
        report(m, codes.HISTORY_FULL, 0, 0, 0, 0)
        return
    link = m.witnesses[index]
    link.stamp, link.lanes, link.next = stamp, 1 << lane, lists[cell]
    lists[cell] = index


@inline
def keep_witness(m: Machine, history: History, cell: int, displaced: int, lane: int) -> None:
    """`lane` has taken the place of `displaced` as the cell's latest access."""
    apart = distance(m, displaced, lane)
    if apart == ORDERED:
        return
    region = m.access.region
    others = plane(region, history, OTHER)
    other = others[cell]
    other_apart = distance(m, other, lane) if other >= floor_of(m) else ORDERED
    if apart >= other_apart:
        others[cell], history.newest_other = displaced, m.moment
        displaced, apart = other, other_apart
    if apart != ORDERED and region.keeps_all:
        history.additions = m.witness_additions = m.witness_additions + 1
        _add_to_list(m, plane(region, history, REST), cell, displaced)


@rare
def forget(m: Machine, region: Region, offset: int, size: int) -> None:
    """Memory handed out anew has no past."""
    first, end = offset >> region.cell_shift, offset + size >> region.cell_shift
    for access_class in range(codes.ACCESS_CLASSES):
        history = History(region.history[access_class])
        if region.tracked >> access_class & 1 and history.newest:
            fill(plane(region, history, LATEST).address + 8 * first, 0, 8 * (end - first))
            if history.newest_other:
                fill(plane(region, history, OTHER).address + 8 * first, 0, 8 * (end - first))
                for cell in range(first, end if region.keeps_all else first):
                    drop_list(m, plane(region, history, REST), cell)
