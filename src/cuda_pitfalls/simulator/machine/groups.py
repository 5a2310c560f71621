"""Divergence. Lanes at one pc form a group; the lowest pc runs first, so that groups meet again."""

from cuda_pitfalls.simulator.native.marks import inline, native
from cuda_pitfalls.simulator.native.primitives import first_lane, lanes_equal, set_lanes
from cuda_pitfalls.simulator.state.codes import ALL_LANES
from cuda_pitfalls.simulator.state.records import Warp


@inline
def make_ready(warp: Warp, pc: int, lanes: int) -> None:
    groups, count = warp.groups, warp.group_count
    place = count
    while place > 0 and groups[place - 1] >> 32 < pc:
        place -= 1
    if place > 0 and groups[place - 1] >> 32 == pc:
        groups[place - 1] |= lanes
        return
    moving = pc << 32 | lanes
    while place <= count:
        moving, groups[place] = groups[place], moving
        place += 1
    warp.group_count = count + 1


@native
def resume(warp: Warp, lanes: int, advance: int) -> None:
    """Make lanes ready again, `advance` rows on from where each stopped."""
    while lanes:
        pc = warp.pcs[first_lane(lanes)]
        together = lanes_equal(warp.pcs, pc) & lanes
        make_ready(warp, pc + advance, together)
        lanes &= ~together


@native
def park(warp: Warp, pc: int, lanes: int) -> None:
    """Set lanes aside until the warp's next turn, so that its other lanes can run."""
    set_lanes(warp.pcs, lanes & ALL_LANES, pc)
    warp.parked |= lanes
