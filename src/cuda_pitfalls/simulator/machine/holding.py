"""Another order for a race: one side waits, just before its access, until nothing else can move."""

from cuda_pitfalls.simulator.checks import filming
from cuda_pitfalls.simulator.machine.groups import resume
from cuda_pitfalls.simulator.native.marks import rare
from cuda_pitfalls.simulator.native.primitives import count_lanes, set_lanes
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine, Warp


@rare
def before(m: Machine, pc: int, lanes: int) -> int:
    """Returns the lanes that go on."""
    warp, is_access = m.warp, codes.LOAD <= m.rows[pc].kind <= codes.ATOMIC
    if not is_access or m.work + count_lanes(lanes) != m.hold_time:
        return lanes
    if warp.pose.address:
        filming.end_shot(m)
    warp.held, m.held_warp, m.hold_time = lanes & m.hold_lanes, warp, 0
    set_lanes(warp.pcs, warp.held, pc)
    if warp.pose.address:
        filming.on_hold(m, pc, warp.held)
    return lanes & ~warp.held


@rare
def let_go(m: Machine) -> None:
    warp = m.held_warp
    resume(warp, warp.held, 0)
    warp.held, m.held_warp, m.quiet_sweeps = 0, Warp(0), 0
