"""Keeps the events of chosen threads or addresses, for the views that explain a run."""

from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.machine.state import Machine
from cuda_pitfalls.simulator.native.jit import rare
from cuda_pitfalls.simulator.native.primitives import first_lane, peek


@rare
def note(m: Machine, kind: int, pc: int, thread: int, address: int, value: int) -> None:
    trace = m.trace
    if trace.capacity and (
        0 <= thread - trace.first_thread < trace.thread_count
        or 0 <= thread - trace.other_first_thread < trace.thread_count
        or 0 <= address - trace.first_address < trace.address_count
    ):
        event = trace.events[trace.count % trace.capacity]
        event.kind, event.launch, event.pc, event.thread = kind, m.launch, pc, thread
        event.where, event.value = address, value
        trace.count += 1


@rare
def note_access(m: Machine) -> None:
    """After the access, so that a write shows the value that it left."""
    access, lanes = m.access, m.access.lanes
    kind = codes.READ_EVENT + m.rows[access.pc].kind - codes.LOAD
    while lanes and access.space != codes.LOCAL:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        value = peek(access.base + access.offsets[lane], access.width)
        note(m, kind, access.pc, m.warp.first_thread + lane, access.addresses[lane], value)
