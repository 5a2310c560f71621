"""Runs the rows of one warp for one turn."""

from cuda_pitfalls.simulator.checks import births, filming, ordering, stack, trace, unset
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.machine import (
    collectives,
    copies,
    drifting,
    heap,
    holding,
    library_calls,
    mbarriers,
    waiting,
)
from cuda_pitfalls.simulator.machine.groups import make_ready, park
from cuda_pitfalls.simulator.machine.memory import access_memory, confine
from cuda_pitfalls.simulator.native.marks import apart, native, rare
from cuda_pitfalls.simulator.native.pointers import U32
from cuda_pitfalls.simulator.native.primitives import (
    call,
    count_lanes,
    first_lane,
    scramble,
    set_lanes,
)
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine
from cuda_pitfalls.simulator.state.registers import read, set_lanes_of, slot_of, width_of

_WORK_PER_TURN = 20_000
_CYCLES_PER_READING = 10_000
_NO_PC = 1 << 30
_ONE_SIDE = 0x96696996  # of any two lanes whose numbers differ in one bit, it has one


@native
def _enter_frame(m: Machine, pc: int, lanes: int) -> None:
    """A function's local variables start unset."""
    row = m.rows[pc]
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        start = (read(m, row, 0, lane) >> codes.FRAME_SHIFT & codes.FRAME_MASK) * codes.FRAME_UNIT
        size = min(row.width, m.stack_bytes - start)
        if size > 0:
            m.toil += size // 64
            frame = m.warp.locals + lane * m.stack_bytes + start
            unset.poison(frame, codes.WARP_SIZE * m.stack_bytes, size, m.origin_count)


@rare
def _stop(m: Machine, pc: int, lanes: int) -> None:
    """Hand over to Python, which can read the row's operands."""
    kind, thread = m.rows[pc].kind, m.warp.first_thread + first_lane(lanes)
    m.stopped_pc, m.stopped_lanes = pc, lanes
    if kind == codes.PRINT:
        m.status = codes.PRINTING
    elif kind == codes.ASSERT:
        found = report(m, codes.FAILED_ASSERT, pc, 0, thread, 0)
        found.detail = read(m, m.rows[pc], 0, first_lane(lanes))
        m.status = codes.ASSERTED
    elif kind == codes.TRAP:
        report(m, codes.TRAP_REACHED, pc, 0, thread, 0)
        m.status = codes.TRAPPED
    else:
        m.status = codes.MET_UNSUPPORTED


@native
def _write_all(m: Machine, pc: int, lanes: int, value: int) -> None:
    set_lanes_of(slot_of(m, m.rows[pc], 0), width_of(m.rows[pc], 0), lanes, value)


@native
def _tell_active_lanes(m: Machine, pc: int, lanes: int) -> None:
    some = 0
    if m.schedule == codes.SPLIT:
        some = lanes & _ONE_SIDE
        some = some if 0 < some < lanes else lanes & -lanes
    _write_all(m, pc, some, some)
    _write_all(m, pc, lanes & ~some, lanes & ~some)


@rare
def _execute_other(m: Machine, pc: int, lanes: int) -> int:
    """Returns the lanes that go on to the next row."""
    row, warp = m.rows[pc], m.warp
    kind = row.kind
    if kind == codes.BARRIER or kind == codes.EXIT or kind == codes.COUNTED_BARRIER:
        if m.trace.capacity:
            event = codes.EXIT_EVENT if kind == codes.EXIT else codes.BARRIER_EVENT
            trace.note(m, event, pc, warp.first_thread + first_lane(lanes), 0, lanes)
        if kind == codes.BARRIER:
            set_lanes(warp.pcs, lanes, pc)
            warp.at_barrier |= lanes
        elif kind == codes.COUNTED_BARRIER:
            set_lanes(warp.pcs, lanes, pc)
            warp.at_counted |= lanes
        else:
            warp.alive &= ~lanes
            m.work_at_last_exit, m.toil = m.work, 0
            if warp.at_collective:
                collectives.settle(m, False)
        return 0
    if kind == codes.COLLECTIVE and row.variant == codes.ACTIVE_MASK:
        _tell_active_lanes(m, pc, lanes)
    elif kind == codes.COLLECTIVE:
        collectives.arrive(m, pc, lanes)
        return 0
    elif kind == codes.POLL:
        return waiting.poll(m, pc, lanes)
    elif kind == codes.STOP_POLLING:
        waiting.stop_polling(m, row.target, lanes)
    elif kind == codes.CONFINE:
        confine(m, pc, lanes)
    elif kind == codes.GROW_STACK:
        stack.on_growth(m, pc, lanes)
    elif kind == codes.ENTER_FRAME:
        _enter_frame(m, pc, lanes)
    elif kind == codes.UNDEFINE:
        unset.on_undefine(m, pc, lanes)
        if m.births.address:
            births.on_undefine(m, pc, lanes)
    elif kind == codes.FOLLOW:
        library_calls.follow(m, pc, lanes)
    elif kind == codes.FENCE:
        ordering.on_fence(m, lanes, row.order)
    elif kind == codes.MBARRIER:
        return mbarriers.operate(m, pc, lanes)
    elif kind == codes.COMMIT_COPIES:
        copies.commit(m, lanes)
    elif kind == codes.AWAIT_COPIES:
        copies.land(m, lanes, 0, row.offset)
    elif kind == codes.CLOCK:
        m.time += _CYCLES_PER_READING
        m.changes += 1
        _write_all(m, pc, lanes, m.time)
    elif kind == codes.MALLOC:
        heap.malloc(m, pc, lanes)
    elif kind == codes.FREE:
        heap.free(m, pc, lanes)
    elif kind == codes.ACCUSE:
        report(m, codes.PROVEN_BY_COMPILER, pc, 0, warp.first_thread + first_lane(lanes), 0)
    elif kind == codes.PRINT and m.prints_left <= 0:
        m.prints_dropped += count_lanes(lanes)
    else:
        _stop(m, pc, lanes)
    return lanes


@rare
def _watch(m: Machine, pc: int, lanes: int) -> int:
    """Ahead of a row. Returns the lanes that are not held back."""
    if m.hold_time and m.warp.first_thread == m.hold_thread:
        lanes = holding.before(m, pc, lanes)
    if lanes and m.warp.pose.address:
        filming.before(m, pc, lanes)
    if lanes and m.warp.unset_slots:
        unset.before(m, pc, lanes)
    return lanes


@apart
def take_turn(m: Machine) -> None:
    """Run `m.warp` until it has made `m.turn` accesses that others could see, or cannot go on."""
    warp, rows = m.warp, m.rows
    groups, work, goes_on = warp.groups, 0, True
    is_watched = warp.pose.address | m.births.address | m.hold_time
    while goes_on and warp.group_count:
        count = warp.group_count = warp.group_count - 1
        pc, lanes = groups[count] >> 32, groups[count] & codes.ALL_LANES
        meeting = groups[count - 1] >> 32 if count else _NO_PC
        if warp.idle_since != m.changes or lanes & ~warp.idle:
            m.progressed = 1
        while pc < meeting:
            row = rows[pc]
            kind = row.kind
            if is_watched | warp.unset_slots:
                lanes = _watch(m, pc, lanes)
                if not lanes:
                    break
            work += row.cost
            if kind == codes.COMPUTE:
                if is_watched and m.births.address:
                    births.compute(m, pc, lanes)
                else:
                    call(row.handler, warp.registers, m.constants, row.operands.address, lanes)
                pc += 1
            elif kind <= codes.JUMP:
                taken = lanes if kind == codes.JUMP else lanes & U32(slot_of(m, row, 0))[0]
                if taken == 0:
                    pc = row.otherwise
                elif taken == lanes:
                    pc = row.target
                else:
                    pc, later = row.target, row.otherwise
                    if later < pc:
                        pc, later, taken = later, pc, lanes & ~taken
                    make_ready(warp, later, lanes & ~taken)
                    lanes, meeting = taken, min(meeting, later)
                if work > _WORK_PER_TURN:
                    goes_on = False
                    break
            elif kind <= codes.ATOMIC:
                access_memory(m, pc, lanes)
                pc += 1
                if warp.raced_at and kind == codes.LOAD:
                    lanes = drifting.after_load(m, pc, lanes)
                if (m.turn <= 0 and not row.order & codes.CONTINUES) or m.status != codes.RUNNING:
                    goes_on = False
                    break
            else:
                lanes = _execute_other(m, pc, lanes)
                pc += 1
                goes_on = m.status == codes.RUNNING
                if not (lanes and goes_on):
                    break
        if lanes:
            # No loop may starve the other lanes for ever, even one that was not known to wait.
            if work > _WORK_PER_TURN and m.polls and scramble(m.work) & 63 == 0:
                park(warp, pc, lanes)
                goes_on, work = True, 0
            else:
                make_ready(warp, pc, lanes)
    if warp.pose.address:
        filming.end_shot(m)
    m.work += work
