"""Decides, from the seed alone, which block starts and which warp runs next.

A sweep visits each resident block, and a visit gives each of its warps one turn of random length.
Odd seeds are rougher: more turns are cut short, and a warp that was cut short may miss a few.
"""

from cuda_pitfalls.simulator.checks import filming, trace
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.machine import blocks, holding
from cuda_pitfalls.simulator.machine.groups import resume
from cuda_pitfalls.simulator.machine.interpreter import take_turn
from cuda_pitfalls.simulator.machine.memory import locate
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.primitives import first_lane, scramble
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Block, Machine, Warp

_WORK_PER_CALL = 10_000_000  # short enough for an interrupt to be heard at once
_LONG_TURN = 1 << 12
_LONGEST_STALL = 6
_QUIET_SWEEPS_TO_ADMIT, _QUIET_SWEEPS_TO_GIVE_UP = 2, 24
_SUSPECT_WORK_TO_ADMIT = 1_000_000


@inline
def _draw(m: Machine, count: int) -> int:
    m.random += 0x1E3779B97F4A7C15
    return (scramble(m.random) & 0xFFFFFFFF) * count >> 32


@native
def _next_block(m: Machine) -> int:
    """Blocks start in any order within a wave of as many as the card holds."""
    if m.wave_left == 0:
        # Blocks that wait for earlier ones would spend the whole budget in a shuffled wave.
        size = min(codes.FIRST_BLOCKS, m.capacity) if m.polls else m.capacity
        m.wave_left = min(size, m.block_count - m.started)
        for place in range(m.wave_left):
            m.wave[place] = m.started + place
    place = _draw(m, m.wave_left)
    m.wave_left -= 1
    m.started += 1
    index, m.wave[place] = m.wave[place], m.wave[m.wave_left]
    return (index or m.block_count) - 1 if m.schedule == codes.ROTATED else index


@native
def _admit(m: Machine, count: int) -> None:
    m.work_at_last_admission, m.quiet_sweeps, m.suspected = m.work, 0, 0
    m.admissions = min(count, m.capacity - m.resident_count, m.block_count - m.started)
    if m.slots_used + m.admissions > m.slot_limit:
        m.status = codes.OUT_OF_ROOM


@rare
def _start_in_a_new_slot(m: Machine) -> None:
    if m.spare_slots == 0:
        m.status = codes.NEEDS_SLOTS
        return
    block = blocks.open_slot(m, m.next_slot)
    m.next_slot, m.spare_slots = m.next_slot + m.slot_stride, m.spare_slots - 1
    m.slots_used, m.admissions = m.slots_used + 1, m.admissions - 1
    blocks.start(m, block, _next_block(m))
    m.resident[m.resident_count] = block.address
    m.resident_count += 1


@rare
def _give_up(m: Machine, kind: int, status: int) -> None:
    """Name where each warp that can still run is."""
    m.status = status
    for place in range(m.resident_count):
        for w in range(m.warps_per_block):
            warp: Warp = Block(m.resident[place]).warps[w]
            resume(warp, warp.parked, 0)
            if kind == codes.STUCK and warp.idle & warp.alive:
                lane = first_lane(warp.idle & warp.alive)
                report(m, kind, warp.idle_at[lane], 0, warp.first_thread + lane, 0)
            elif warp.group_count:
                group = warp.groups[warp.group_count - 1]
                report(m, kind, group >> 32, 0, warp.first_thread + first_lane(group), 0)


@native
def _end_sweep(m: Machine) -> None:
    m.cursor = 0
    m.quiet_sweeps = 0 if m.progressed else m.quiet_sweeps + 1
    m.progressed = 0
    has_room = m.started < m.block_count and m.resident_count < m.capacity
    unrewarded = m.work - max(m.work_at_last_exit, m.work_at_last_admission)
    if m.finished == m.block_count:
        m.status = codes.FINISHED
    elif m.resident_count == 0:
        _admit(m, codes.FIRST_BLOCKS)
    elif m.held_warp.address and (m.quiet_sweeps > _QUIET_SWEEPS_TO_ADMIT or m.work > m.hold_until):
        holding.let_go(m)
    elif has_room and (
        m.quiet_sweeps >= _QUIET_SWEEPS_TO_ADMIT
        or (m.suspected and unrewarded > _SUSPECT_WORK_TO_ADMIT)
    ):
        _admit(m, m.resident_count)
    elif m.quiet_sweeps >= _QUIET_SWEEPS_TO_GIVE_UP:
        _give_up(m, codes.STUCK, codes.DEADLOCKED)


@native
def _visit(m: Machine) -> None:
    """Can be left after any turn, and taken up again."""
    block = m.block = Block(m.resident[m.cursor])
    warps = m.warps_per_block
    if m.trace.thread_count:
        trace.on_visit(m)
    # On even seeds, the first block's last warp runs well ahead, which shows most missing barriers.
    is_showcase = m.cursor == 0 and m.finished == 0 and m.seed & 1 == 0 and m.work < _LONG_TURN
    if m.position == 0:
        first = (warps - 1 if is_showcase else _draw(m, warps)) + (m.schedule == codes.ROTATED)
        block.next_warp = first if first < warps else 0
        block.step = warps - 1 if is_showcase or _draw(m, 2) else 1
    while m.position < warps:
        warp, following = block.warps[block.next_warp], block.next_warp + block.step
        m.warp, m.position = warp, m.position + 1
        block.next_warp = following if following < warps else following - warps
        if warp.parked:
            resume(warp, warp.parked, 0)
            warp.parked = 0
        if warp.stalled and warp.group_count:
            warp.stalled, m.progressed = warp.stalled - 1, 1
        elif warp.group_count:
            is_short = not is_showcase and _draw(m, 8) < (4 if m.seed & 1 else 2)
            m.turn = 1 + _draw(m, 2) if is_short else _LONG_TURN
            take_turn(m)
            is_waiting = warp.parked or warp.idle
            warp.stalled = (
                _draw(m, _LONGEST_STALL) if m.seed & 1 and m.turn <= 0 and not is_waiting else 0
            )
            if m.status != codes.RUNNING:
                return
    m.position = 0
    m.toil += 3 * warps
    if blocks.settle(m):
        m.cursor += 1
        return
    m.finished += 1
    if m.trace.blocks_left:
        trace.on_block_end(m)
    if m.started < m.block_count:
        blocks.start(m, block, _next_block(m))
        m.cursor += 1
    else:
        m.resident_count -= 1
        m.resident[m.cursor] = m.resident[m.resident_count]


@native
def advance(m: Machine) -> None:
    """Run until `m.status` says why not."""
    if m.status == codes.LOCATING:
        locate(m)
        return
    m.status, pause_at = codes.RUNNING, m.work + _WORK_PER_CALL
    while m.status == codes.RUNNING:
        if m.admissions:
            _start_in_a_new_slot(m)
        elif m.work > pause_at:
            m.status = codes.PAUSED
        elif m.work - m.work_at_last_exit + m.toil > m.budget:
            _give_up(m, codes.ENDLESS, codes.TIMED_OUT)
        elif m.cursor < m.resident_count:
            _visit(m)
        else:
            _end_sweep(m)
    if m.film.address and m.status >= codes.FINISHED:
        filming.on_end(m)
