"""Loops that wait for another thread. Their lanes give way, and are idle if nothing has changed."""

from cuda_pitfalls.simulator.machine.groups import park
from cuda_pitfalls.simulator.native.marks import native
from cuda_pitfalls.simulator.native.pointers import I64, U32
from cuda_pitfalls.simulator.native.primitives import first_lane, lanes_equal, scramble, set_lanes
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine
from cuda_pitfalls.simulator.state.registers import slot_of

_PATIENCE = 256  # rounds of a loop that may be waiting though its own state changes


@native
def stop_polling(m: Machine, poll_pc: int, lanes: int) -> None:
    """These lanes have got somewhere, unless an enclosing loop has found them idle."""
    warp = m.warp
    if warp.idle_since != m.changes:
        warp.idle, warp.idle_since = 0, m.changes
    warp.idle &= ~(lanes & lanes_equal(warp.idle_at, poll_pc))
    m.progressed |= lanes & ~warp.idle


@native
def poll(m: Machine, pc: int, lanes: int) -> int:
    """A round ends. Returns the lanes that go straight on to the next.

    The row keeps the last round's fingerprint and a count of rounds, and reads the loop's state.
    """
    row, warp = m.rows[pc], m.warp
    warp.has_polled = 1
    last, rounds, state = I64(slot_of(m, row, 0)), U32(slot_of(m, row, 1)), I64(slot_of(m, row, 4))
    memory, idle, weary, rest = scramble(m.changes) | 1, 0, 0, lanes
    while rest:
        lane = first_lane(rest)
        rest &= rest - 1
        fingerprint = state[lane] + warp.local_hashes[lane] + memory
        idle |= (fingerprint == last[lane]) << lane
        last[lane] = fingerprint
        rounds[lane] += 1
        weary |= (rounds[lane] % _PATIENCE == 0) << lane
    stop_polling(m, pc, lanes & ~idle)
    set_lanes(warp.idle_at, idle & ~warp.idle, pc)
    warp.idle |= idle
    if weary and row.variant == codes.STRONG:
        m.suspected, idle = 1, idle | weary
    if idle:
        park(warp, pc + 1, idle)
    return lanes & ~idle
