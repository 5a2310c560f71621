"""Reading and writing a row's operands, lane by lane."""

from cuda_pitfalls.simulator.native.marks import inline, native
from cuda_pitfalls.simulator.native.pointers import I64, U32
from cuda_pitfalls.simulator.native.primitives import peek, poke, poke_lanes, spread
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import Machine, Row, Warp


@inline
def slot_of(m: Machine, row: Row, operand: int) -> int:
    offset = row.operands[operand]
    return offset + (m.constants if offset < 0 else m.warp.registers)


@inline
def width_of(row: Row, operand: int) -> int:
    return row.lane_bytes >> 4 * operand & 15


@inline
def frame_pointers(m: Machine, warp: Warp) -> I64:
    """The last of the preset registers."""
    return I64(warp.registers + m.preset_bytes - 8 * WARP_SIZE)


@native
def get_lane(slot: int, width: int, lane: int) -> int:
    if width == 0:
        return U32(slot)[0] >> lane & 1
    return peek(slot + lane * width, width)


@native
def set_lane(slot: int, width: int, lane: int, value: int) -> None:
    if width == 0:
        set_lanes_of(slot, width, 1 << lane, value)
    else:
        poke(slot + lane * width, width, value)


@native
def set_lanes_of(slot: int, width: int, lanes: int, value: int) -> None:
    if width == 0:
        U32(slot)[0] = U32(slot)[0] & ~lanes | -(value & 1) & lanes
    else:
        poke_lanes(slot, width, lanes, spread(value))


@native
def read(m: Machine, row: Row, operand: int, lane: int) -> int:
    return get_lane(slot_of(m, row, operand), width_of(row, operand), lane)


@native
def write(m: Machine, row: Row, operand: int, lane: int, value: int) -> None:
    set_lane(slot_of(m, row, operand), width_of(row, operand), lane, value)
