"""A tensor-core instruction is the whole warp's, and so is the tile that wmma loads or stores."""

from cuda_pitfalls.simulator.checks.reports import ranked_report, report
from cuda_pitfalls.simulator.native.marks import inline, native
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import first_lane, lanes_equal
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine, Region
from cuda_pitfalls.simulator.state.registers import slot_of


@inline
def on_meeting(m: Machine, pc: int, lanes: int) -> None:
    if lanes != codes.ALL_LANES:
        thread = m.warp.first_thread + first_lane(lanes)
        report(m, codes.PART_OF_A_WARP, pc, 0, thread, 0).detail = first_lane(~lanes)


@native
def _offset_in_array(m: Machine, address: int) -> int:
    """Where a shared array lies is the compiler's choice, so its own start is not held to 32."""
    index = address >> codes.REGION_SHIFT & codes.MAX_REGIONS - 1
    if address >> codes.SPACE_SHIFT == codes.SHARED and index < m.region_counts[codes.SHARED]:
        return address - Region(m.regions[codes.SHARED])[index].start
    return address


@native
def on_tile(m: Machine, pc: int, lanes: int) -> None:
    """The row reads the tile's address, and its stride in elements of its `width`.

    Its `alignment` is the address's, and its `offset` that of each line.
    """
    row, lane = m.rows[pc], first_lane(lanes)
    thread = m.warp.first_thread + lane
    for operand in range(2):
        values = I64(slot_of(m, row, operand))
        others = lanes & ~lanes_equal(values, values[lane])
        if others:
            found = report(m, codes.DIFFERENT_TILES, pc, pc, thread, 0)
            found.other_thread, found.detail = m.warp.first_thread + first_lane(others), operand
            return
    address, stride = I64(slot_of(m, row, 0))[lane], I64(slot_of(m, row, 1))[lane]
    if stride * row.width % row.offset:
        ranked_report(m, codes.BAD_TILE_STRIDE, pc, 0, thread, address, 2).detail = stride
    elif address % row.offset or (
        address % row.alignment and _offset_in_array(m, address) % row.alignment
    ):
        ranked_report(m, codes.MISALIGNED_TILE, pc, 0, thread, address, 1)
