"""A local variable is there for its own thread alone, and only while it is in scope."""

from cuda_pitfalls.simulator.native.marks import inline, rare
from cuda_pitfalls.simulator.native.primitives import first_lane, scramble
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine
from cuda_pitfalls.simulator.state.registers import frame_pointers


@inline
def owner_mark(m: Machine, lane: int, warp_start: int) -> int:
    """No two threads of a block share one, and two others seldom do."""
    number = warp_start + lane + (scramble(m.launch) & 0xFFFF)
    return number % codes.OWNER_MARKS << codes.OWNER_SHIFT if m.marks_locals else 0


@rare
def remove_own_marks(m: Machine, lanes: int) -> None:
    """An address with another thread's mark is left far outside its variable."""
    addresses = m.access.addresses
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        if addresses[lane] >> codes.SPACE_SHIFT == codes.LOCAL:
            addresses[lane] -= owner_mark(m, lane, m.warp.first_thread)


@inline
def is_dead(m: Machine, address: int, lane: int) -> bool:
    """Frames below a recursive call's own are its callers', which are all taken to be alive."""
    index = address >> codes.REGION_SHIFT & codes.MAX_REGIONS - 1
    frame = address >> codes.FRAME_SHIFT & codes.FRAME_MASK
    if m.moves_frames:
        frame -= frame_pointers(m, m.warp)[lane] >> codes.FRAME_SHIFT
    return index != 0 and frame >= 0 and m.rows[m.access.pc].living[index] != frame + 1
