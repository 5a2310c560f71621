"""Barriers with an id and a count of threads. A warp counts as 32 once all of its lanes have come.

A row's inputs are the id and the count, which is negative for the whole block.
"""

from cuda_pitfalls.simulator.checks import ordering
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.machine import collectives
from cuda_pitfalls.simulator.machine.groups import resume
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.primitives import count_lanes, first_lane
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import CountedBarrier, Machine
from cuda_pitfalls.simulator.state.registers import read


@inline
def _input(m: Machine, lane: int, which: int) -> int:
    row = m.rows[m.warp.pcs[lane]]
    return read(m, row, row.outputs + which, lane)


@inline
def _go_on(m: Machine) -> None:
    resume(m.warp, m.warp.at_counted, 1)
    m.warp.at_counted = m.warp.is_counted = 0
    m.progressed = 1


@native
def _release(m: Machine, barrier: CountedBarrier) -> None:
    if barrier.votes:
        collectives.vote_at_barrier(m, barrier.waiting)
    for w in range(m.warps_per_block):
        if barrier.waiting >> w & 1:
            m.warp = m.block.warps[w]
            ordering.on_departure(m, m.warp.alive, barrier.gathered)
            _go_on(m)
    if count_lanes(barrier.waiting) == m.warps_per_block:
        ordering.on_barrier(m)
    barrier.arrived = barrier.waiting = barrier.gathered = barrier.votes = 0


@native
def _disagree(m: Machine, lane: int, other: int) -> None:
    """Two lanes of a warp wait at barriers that are not the same."""
    pcs, first = m.warp.pcs, m.warp.first_thread
    kind = codes.DIFFERENT_BARRIER_IDS if pcs[lane] == pcs[other] else codes.DIFFERENT_BARRIERS
    report(m, kind, pcs[lane], pcs[other], first + lane, 0).other_thread = first + other


@native
def _checked_id(m: Machine, lane: int) -> int:
    barrier_id, rest = _input(m, lane, 0), m.warp.alive
    while rest:
        if _input(m, first_lane(rest), 0) != barrier_id:
            _disagree(m, lane, first_lane(rest))
            break
        rest &= rest - 1
    if barrier_id >= codes.BARRIER_IDS:
        thread = m.warp.first_thread + lane
        report(m, codes.BAD_BARRIER_ID, m.warp.pcs[lane], 0, thread, 0).detail = barrier_id
    return barrier_id % codes.BARRIER_IDS


@native
def _checked_count(m: Machine, lane: int) -> int:
    count, most = _input(m, lane, 1), m.warps_per_block * WARP_SIZE
    if count >= 0 and (count % WARP_SIZE or not 0 < count <= most):
        thread = m.warp.first_thread + lane
        report(m, codes.BAD_BARRIER_COUNT, m.warp.pcs[lane], 0, thread, 0).detail = count
    return min(count, most) if count >= 0 else most


@native
def _arrive(m: Machine, w: int) -> None:
    warp = m.warp = m.block.warps[w]
    lane = first_lane(warp.alive)
    pc, thread, count = warp.pcs[lane], warp.first_thread + lane, _checked_count(m, lane)
    barrier = m.block.asynchrony.counted[_checked_id(m, lane)]
    if barrier.arrived == 0:
        barrier.expected, barrier.pc, barrier.thread = count, pc, thread
    elif count != barrier.expected:
        found = report(m, codes.DIFFERENT_COUNTS, pc, barrier.pc, thread, 0)
        found.other_thread, found.detail = barrier.thread, count << 16 | barrier.expected
    barrier.arrived += WARP_SIZE
    barrier.gathered = ordering.on_arrival(m, warp.present, barrier.gathered)
    barrier.votes |= m.rows[pc].outputs
    if m.rows[pc].variant == codes.ARRIVE_ONLY:
        _go_on(m)
    else:
        barrier.waiting, warp.is_counted = barrier.waiting | 1 << w, 1
    if barrier.arrived >= barrier.expected:
        _release(m, barrier)


@native
def _break_standstill(m: Machine, living: int) -> None:
    """Every thread of the block waits, and some at a counted barrier."""
    for w in range(m.warps_per_block):
        warp = m.warp = m.block.warps[w]
        if warp.at_counted and warp.at_barrier:
            _disagree(m, first_lane(warp.at_counted), first_lane(warp.at_barrier))
    m.status = codes.DEADLOCKED
    for barrier_id in range(codes.BARRIER_IDS):
        barrier = m.block.asynchrony.counted[barrier_id]
        if barrier.waiting == 0:
            continue
        warp = m.warp = m.block.warps[first_lane(barrier.waiting)]
        lane, has_left = first_lane(warp.alive), barrier.waiting == living
        kind = codes.COUNT_HAS_LEFT if has_left else codes.COUNT_NEVER_MET
        kind = codes.SKIPPED_BARRIER if has_left and _input(m, lane, 1) < 0 else kind
        found = report(m, kind, warp.pcs[lane], 0, warp.first_thread + lane, 0)
        found.detail = barrier.arrived << 16 | barrier.expected
        if has_left:
            m.status = codes.RUNNING
            _release(m, barrier)


@rare
def settle(m: Machine) -> None:
    warps = m.block.warps
    for w in range(m.warps_per_block):
        if warps[w].alive and warps[w].at_counted == warps[w].alive and not warps[w].is_counted:
            _arrive(m, w)
    living, waiting, on_their_way = 0, 0, 0
    for w in range(m.warps_per_block):
        living, waiting = living | (warps[w].alive != 0) << w, waiting | warps[w].at_counted
        on_their_way |= warps[w].alive & ~(warps[w].at_barrier | warps[w].at_counted)
    if waiting and not on_their_way:
        _break_standstill(m, living)
