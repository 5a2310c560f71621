"""Who has touched each cell, per class of access.

Under barriers and full warp syncs alone, two witnesses per cell are enough: the latest access, and
the one furthest from it that nothing has ordered. With other synchronisation, the rest are listed.
"""

from cuda_pitfalls.simulator.checks import planes
from cuda_pitfalls.simulator.checks.ordering import ORDERED, distance, thread_of
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import first_lane, prefetch, spread
from cuda_pitfalls.simulator.state import accesses, codes
from cuda_pitfalls.simulator.state.records import History, Machine, Region

LATEST, OTHER, REST = range(3)
_HEAD_BYTES = History.stride
_LINKS_SEARCHED = 48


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
def stamp_at(m: Machine, history: History, which: int, cell: int) -> int:
    return planes.get(m, plane(m.access.region, history, which), cell)


@native
def set_stamp(m: Machine, history: History, which: int, cell: int, stamp: int) -> None:
    planes.put(m, plane(m.access.region, history, which), cell, stamp)


@inline
def prefetch_latest(m: Machine, access_class: int, lanes: int) -> None:
    offsets, shift = m.access.offsets, m.access.region.cell_shift
    latest = plane(m.access.region, history_of(m, access_class), LATEST)
    while lanes:
        cell = offsets[first_lane(lanes)] >> shift
        lanes &= lanes - 1
        prefetch(planes.place_if_open(latest, cell, planes.is_paged(m)).address)


@inline
def prefetch_ahead(m: Machine, access_class: int, offset: int, step: int) -> None:
    """The stamp at `offset`, if there is one, and its page's entry for the step after."""
    region, shift = m.access.region, m.access.region.cell_shift
    latest = plane(region, history_of(m, access_class), LATEST)
    prefetch(latest.address + 8 * ((offset + step >> shift) // codes.PAGE_CELLS))
    if 0 <= offset < region.size:
        prefetch(planes.place_if_open(latest, offset >> shift, planes.is_paged(m)).address)


@native
def drop_list(m: Machine, history: History, cell: int) -> None:
    index = stamp_at(m, history, REST, cell)
    if index:
        set_stamp(m, history, REST, cell, 0)
    while index:
        link = m.witnesses[index]
        index, link.next, m.spare_witnesses = link.next, m.spare_witnesses, index


@rare
def _add_to_list(m: Machine, head: I64, stamp: int) -> None:
    thread = thread_of(m, stamp)
    lane = thread % codes.WARP_SIZE
    stamp -= lane << m.thread_shift
    floor, pointer = floor_of(m), head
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
    link.stamp, link.lanes, link.next = stamp, 1 << lane, head[0]
    head[0] = index


@inline
def keep_witness(m: Machine, history: History, cell: int, displaced: int, lane: int) -> None:
    """`lane` has taken the place of `displaced` as the cell's latest access."""
    apart = distance(m, displaced, lane)
    if apart == ORDERED:
        return
    region = m.access.region
    other = stamp_at(m, history, OTHER, cell)
    other_apart = distance(m, other, lane) if other >= floor_of(m) else ORDERED
    if apart >= other_apart:
        set_stamp(m, history, OTHER, cell, displaced)
        history.newest_other = m.moment
        displaced, apart = other, other_apart
    if apart != ORDERED and region.keeps_all:
        history.additions = m.witness_additions = m.witness_additions + 1
        _add_to_list(m, planes.place_of(m, plane(region, history, REST), cell), displaced)


@rare
def forget(m: Machine, region: Region, offset: int, size: int) -> None:
    """Heap memory that is handed out anew has no past."""
    access = accesses.begin(m, 0, 0)
    access.space, access.region = codes.HEAP, region
    first, end = offset >> region.cell_shift, offset + size >> region.cell_shift
    for access_class in range(codes.ACCESS_CLASSES):
        history = History(region.history[access_class])
        if not (region.tracked >> access_class & 1 and history.newest):
            continue
        for which in range(REST if history.newest_other else OTHER):
            for cell in range(first, end, codes.WARP_SIZE):
                stamps, lanes = plane(region, history, which), (1 << min(end - cell, 32)) - 1
                stamped = planes.get_run(m, stamps, cell, lanes) != 0
                if stamped:
                    planes.put_run(m, stamps, cell, stamped, spread(0))
        for cell in range(first, end if history.newest_other and region.keeps_all else first):
            drop_list(m, history, cell)
