"""Whether an access races with the witnesses that its cells have."""

from cuda_pitfalls.simulator.checks import conflicts, planes
from cuda_pitfalls.simulator.checks.history import (
    LATEST,
    OTHER,
    REST,
    floor_of,
    history_of,
    plane,
    stamp_at,
)
from cuda_pitfalls.simulator.checks.ordering import (
    IN_GRID,
    ORDERED,
    distance,
    lacks_only_a_fence,
    ordered_lanes,
    pc_of,
    thread_of,
    unknown_lanes,
)
from cuda_pitfalls.simulator.checks.reports import ranked_report
from cuda_pitfalls.simulator.checks.trace import note_race, watched_lane
from cuda_pitfalls.simulator.native.marks import apart, inline, native, rare
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import (
    count_lanes,
    first_lane,
    lanes_equal,
    only,
    scramble,
    spread,
)
from cuda_pitfalls.simulator.native.words import Words
from cuda_pitfalls.simulator.state import codes, runs
from cuda_pitfalls.simulator.state.records import History, Machine, Report

_IN_A_RUN, _IN_A_CROWD, _APART = range(3)  # how lanes lie


@native
def _is_ordered(m: Machine, stamp: int, lane: int) -> bool:
    its_lane = 1 << thread_of(m, stamp) % codes.WARP_SIZE
    return distance(m, stamp, lane) == ORDERED or unknown_lanes(m, stamp, its_lane, lane) == 0


@native
def _saw(m: Machine, stamp: int, write: int, lane: int) -> bool:
    m.toil += 2
    observes = m.rows[pc_of(m, stamp)].order & codes.OBSERVES
    return stamp > write and observes != 0 and _is_ordered(m, stamp, lane)


@rare
def _was_observed(m: Machine, write: int, cell: int, lane: int) -> bool:
    """An atomic write is over for whoever has since read its location atomically."""
    region = m.access.region
    for access_class in range(codes.ATOMIC_READ, codes.ACCESS_CLASSES):
        if not region.tracked >> access_class & 1:
            continue
        history = history_of(m, access_class)
        latest, other = stamp_at(m, history, LATEST, cell), stamp_at(m, history, OTHER, cell)
        if _saw(m, latest, write, lane) or _saw(m, other, write, lane):
            return True
        index = stamp_at(m, history, REST, cell) if region.keeps_all else 0
        while index:
            link = m.witnesses[index]
            lanes, index = link.lanes, link.next
            while lanes:
                if _saw(m, link.stamp + (first_lane(lanes) << m.thread_shift), write, lane):
                    return True
                lanes &= lanes - 1
    return False


@rare
def _judge(m: Machine, stamp: int, earlier_class: int, rule: int, cell: int, lane: int) -> bool:
    """Report the stamped access if it races with the one that `lane` is making."""
    m.toil += 2
    if rule == conflicts.ACROSS_BLOCKS and distance(m, stamp, lane) != IN_GRID:
        return False
    if _is_ordered(m, stamp, lane):
        return False
    pc, access = pc_of(m, stamp), m.access
    is_own_warp = thread_of(m, stamp) & -codes.WARP_SIZE == m.warp.first_thread
    if is_own_warp and m.rows[pc].order & m.rows[access.pc].order & codes.BY_WHOLE_WARP:
        return False
    is_strong_write = earlier_class != codes.WRITE and m.rows[pc].kind != codes.LOAD
    if is_strong_write and m.rows[pc].access != codes.WRITE and _was_observed(m, stamp, cell, lane):
        return False
    if is_own_warp and m.rows[pc].kind == codes.LOAD and access.space == codes.SHARED:
        m.warp.raced_at = m.moment
    thread, other = m.warp.first_thread + lane, thread_of(m, stamp)
    address = access.start + (cell << access.region.cell_shift)
    has_reader = m.rows[pc].kind == codes.LOAD or m.rows[access.pc].kind == codes.LOAD
    rank = 2 * distance(m, stamp, lane) + has_reader
    if m.rows[pc].kind == codes.LOAD:  # the reader is named first, whichever came first
        found = ranked_report(m, codes.RACE, pc, access.pc, other, address, rank)
        found.other_thread = thread
    else:
        found = ranked_report(m, codes.RACE, access.pc, pc, thread, address, rank)
        found.other_thread = other
    found.detail = -1  # or the thread whose own fence is all that is missing
    if m.orders and found.address == m.last_report.address and lacks_only_a_fence(m, stamp, lane):
        found.detail = thread
    if not (m.orders or is_own_warp or watched_lane(m)) and m.rows[pc].access <= codes.WRITE:
        m.last_race = m.last_report
    m.trace.raced |= 1 << access.space
    note_race(m, thread, pc, other, address)
    return True


@rare
def _judge_others(m: Machine, earlier_class: int, rule: int, cell: int, lane: int) -> None:
    region, history, floor = m.access.region, history_of(m, earlier_class), floor_of(m)
    other = stamp_at(m, history, OTHER, cell)
    if other < floor or _judge(m, other, earlier_class, rule, cell, lane):
        return
    index = stamp_at(m, history, REST, cell) if region.keeps_all else 0
    if index == 0:
        return
    # A list that one thread has found all in order is so for its block, while nothing changes.
    root = m.warp.knowledge.known[lane] if m.orders else 0
    situation = (
        scramble(scramble(scramble(index << 4 | rule) + history.additions) + root) + m.block.floor
    )
    memory = I64(m.lists_in_order.address + 8 * (scramble(situation) & codes.LISTS_REMEMBERED - 1))
    if memory[0] == situation:
        return
    while index:
        link = m.witnesses[index]
        index, m.toil = link.next, m.toil + 2
        if link.stamp < floor or (
            link.stamp < m.block.floor and distance(m, link.stamp, lane) == ORDERED
        ):
            continue
        lanes = unknown_lanes(m, link.stamp, link.lanes, lane)
        situation = 0 if lanes else situation
        while lanes:
            stamp = link.stamp + (first_lane(lanes) << m.thread_shift)
            if _judge(m, stamp, earlier_class, rule, cell, lane):
                return
            lanes &= lanes - 1
    memory[0] = situation


@inline
def check_cell(
    m: Machine, history: History, earlier: int, rule: int, cell: int, lane: int, latest: int
) -> None:
    """The cell's `latest` access of class `earlier` is known to be above the floor."""
    if distance(m, latest, lane) != ORDERED and _judge(m, latest, earlier, rule, cell, lane):
        return
    if history.newest_other >= floor_of(m):
        _judge_others(m, earlier, rule, cell, lane)


@inline
def _witnesses(m: Machine, stamps: I64, lanes: int, part: int, lie: int) -> Words:
    if lie == _IN_A_RUN:
        return planes.get_run(m, stamps, runs.first_cell(m.access, lanes), lanes)
    if lie == _IN_A_CROWD:
        cell = runs.first_cell(m.access, lanes) + first_lane(lanes)
        return only(lanes, spread(planes.get(m, stamps, cell)))
    return planes.get_lanes(m, stamps, lanes, part)


@inline
def _suspects(m: Machine, history: History, lanes: int, part: int, lie: int) -> int:
    """The lanes whose cell may have a witness that is not in order."""
    region, floor = m.access.region, floor_of(m)
    latest = _witnesses(m, plane(region, history, LATEST), lanes, part, lie)
    if not (touched := latest >= floor):
        return 0
    suspects = touched & ~ordered_lanes(m, latest, touched)
    if history.newest_other >= floor and touched != suspects:
        suspects |= _witnesses(m, plane(region, history, OTHER), touched, part, lie) >= floor
    return suspects


@apart
def suspects_of(m: Machine, history: History, lanes: int, part: int) -> int:
    """The lanes that `check` must look at. It is quicker with a few than a vector is."""
    suspects = 0
    if run := runs.first(m.access, lanes):
        suspects, lanes = _suspects(m, history, run, 0, _IN_A_RUN), lanes & ~run
    elif crowd := runs.first_crowd(m.access, lanes):
        suspects, lanes = _suspects(m, history, crowd, 0, _IN_A_CROWD), lanes & ~crowd
    if count_lanes(lanes) < runs.SHORTEST:
        return suspects | lanes
    return suspects | _suspects(m, history, lanes, part, _APART)


@apart
def check(m: Machine, earlier: int, rule: int, lanes: int, suspects: int, part: int) -> None:
    history, floor = history_of(m, earlier), floor_of(m)
    offsets, shift = m.access.offsets, m.access.region.cell_shift
    latest = plane(m.access.region, history, LATEST)
    while suspects:
        lane = first_lane(suspects)
        suspects &= suspects - 1
        cell = (offsets[lane] >> shift) + part
        if (stamp := planes.get(m, latest, cell)) >= floor:
            m.last_race = Report(0)
            check_cell(m, history, earlier, rule, cell, lane, stamp)
            if m.last_race.address:  # it is the same race for each later lane at this cell
                alike = lanes & -2 << lane & lanes_equal(offsets, offsets[lane])
                m.last_race.count += count_lanes(alike)
                suspects &= ~alike
