"""The rows that make one operation of a library call, in a run that follows NaNs."""

from cuda_pitfalls.simulator.checks import births
from cuda_pitfalls.simulator.machine.memory import locate
from cuda_pitfalls.simulator.native.marks import native, rare
from cuda_pitfalls.simulator.native.primitives import first_lane, peek
from cuda_pitfalls.simulator.state import accesses, codes
from cuda_pitfalls.simulator.state.records import Machine, Row
from cuda_pitfalls.simulator.state.registers import read, write


@native
def _look_at(m: Machine, pc: int, row: Row, lane: int) -> int:
    """What the first input points to, with no check. `m.access` has no lanes if that is nothing."""
    access = accesses.begin(m, pc, row.width)
    access.lanes, access.addresses[lane] = 1 << lane, read(m, row, row.outputs, lane)
    locate(m)
    if access.lanes == 0:
        return 0
    return peek(access.base + lane * access.lane_stride + access.offsets[lane], row.width)


@rare
def follow(m: Machine, pc: int, lanes: int) -> None:
    row = m.rows[pc]
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        if row.variant == codes.OPERAND_AT:
            write(m, row, 0, lane, _look_at(m, pc, row, lane))
            if m.access.lanes and m.births.address:
                births.on_load(m, row, 1 << lane)
            continue
        if m.births.address == 0:  # in a block that is not followed
            if row.variant == codes.RESULT:
                write(m, row, 0, lane, read(m, row, 1, lane))
            continue
        first = row.outputs + 1
        for operand in range(first, row.count):
            births.take_operand(m, operand - first, pc, operand, lane, read(m, row, operand, lane))
        if row.variant == codes.RESULT:
            result, to = read(m, row, 1, lane), births.tags_of(m, row, 0, lane)
            write(m, row, 0, lane, result)
            births.tag_floats(m, pc, lane, m.births.forms[pc], result, to)
        else:
            result = _look_at(m, pc, row, lane)
            if m.access.lanes and births.tags_in_memory(m, lane).address:
                to = births.tags_in_memory(m, lane)
                births.tag_floats(m, pc, lane, m.births.forms[pc], result, to)
