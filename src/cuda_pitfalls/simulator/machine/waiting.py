"""Loops that wait for another thread. Their lanes give way, and are idle if nothing has changed."""

from cuda_pitfalls.simulator.machine.groups import park
from cuda_pitfalls.simulator.native.marks import native
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import (
    lanes_equal,
    load_lanes,
    scramble,
    set_lanes,
    store_lanes,
    words_in,
)
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine
from cuda_pitfalls.simulator.state.registers import slot_of

_PATIENCE = 1 << 8  # rounds of a loop that may be waiting though its own state changes


@native
def stop_polling(m: Machine, poll_pc: int, lanes: int) -> None:
    """These lanes have got somewhere, unless an enclosing loop has found them idle."""
    warp = m.warp
    if warp.idle_since != m.changes:
        warp.idle, warp.idle_since = 0, m.changes
    if warp.idle:
        warp.idle &= ~(lanes & lanes_equal(warp.idle_at, poll_pc))
    m.progressed |= lanes & ~warp.idle


@native
def poll(m: Machine, pc: int, lanes: int) -> int:
    """A round ends. Returns the lanes that go straight on to the next.

    The row keeps the last round's fingerprint and a count of rounds, and reads the loop's state.
    """
    row, warp = m.rows[pc], m.warp
    warp.has_polled = 1
    last, counts, state = I64(slot_of(m, row, 0)), slot_of(m, row, 1), I64(slot_of(m, row, 4))
    fingerprints = words_in(state) + words_in(warp.local_hashes) + (scramble(m.changes) | 1)
    rounds = load_lanes(counts, 4, -1) + 1
    idle, weary = lanes & (fingerprints == words_in(last)), lanes & (rounds & _PATIENCE - 1 == 0)
    store_lanes(last.address, 8, lanes, fingerprints)
    store_lanes(counts, 4, lanes, rounds)
    stop_polling(m, pc, lanes & ~idle)
    if idle:
        set_lanes(warp.idle_at, idle & ~warp.idle, pc)
        warp.idle |= idle
    if weary and row.variant == codes.STRONG:
        m.suspected, idle = 1, idle | weary
    if idle:
        park(warp, pc + 1, idle)
    return lanes & ~idle
