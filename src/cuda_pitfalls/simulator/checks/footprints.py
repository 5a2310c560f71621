"""Which bytes a launch touches, so that the device can find its races with other work."""

from cuda_pitfalls.simulator.native.marks import apart
from cuda_pitfalls.simulator.native.primitives import (
    first_lane,
    last_lane,
    peek,
    peek_lanes,
    poke,
    poke_lanes,
)
from cuda_pitfalls.simulator.state import codes, runs
from cuda_pitfalls.simulator.state.records import Machine, Row
from cuda_pitfalls.work.touches import ATOMIC, READ, WRITE

_EVERY_BYTE = 0x0101010101010101


@apart
def on_access(m: Machine, row: Row, lanes: int) -> None:
    access, region = m.access, m.access.region
    if row.access == codes.ATOMIC_READ:
        return  # it waits for a flag, which others are meant to write meanwhile
    mark = READ
    if row.kind != codes.LOAD:
        mark = ATOMIC if row.kind == codes.ATOMIC else WRITE
    if region.marked_to == 0:
        m.marked[m.marked_count], region.marked_from = region.start, region.size
        m.marked_count += 1
    marks, width, low, high = region.marks, row.width, region.marked_from, region.marked_to
    mark *= _EVERY_BYTE
    while run := runs.first(access, lanes):
        lane, lanes = first_lane(run), lanes & ~run
        at = marks + access.offsets[lane] - lane * width
        poke_lanes(at, width, run, peek_lanes(at, width, run) | mark)
        low, high = (
            min(low, access.offsets[lane]),
            max(high, access.offsets[last_lane(run)] + width),
        )
    while lanes:
        offset = access.offsets[first_lane(lanes)]
        lanes &= lanes - 1
        poke(marks + offset, width, peek(marks + offset, width) | mark)
        low, high = min(low, offset), max(high, offset + width)
    region.marked_from, region.marked_to = low, high
