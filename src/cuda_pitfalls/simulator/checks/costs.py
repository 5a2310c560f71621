"""Counts what each instruction's requests for memory cost, by the rules in device/traffic.py."""

from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.primitives import count_lanes, fill, first_lane, scramble
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Cost, Machine, Row

SECTOR_BYTES, BANKS, BANK_BYTES = 32, 32, 4
ROOM = 1 << 16  # instructions and arrays


@inline
def _memory_of(address: int) -> int:
    """A block's shared arrays all lie in the same banks."""
    space = address >> codes.SPACE_SHIFT
    if space == codes.SHARED or space == codes.HEAP:
        return space << codes.SPACE_SHIFT - codes.REGION_SHIFT
    return address >> codes.REGION_SHIFT


@native
def _firsts(m: Machine, lanes: int, unit: int) -> int:
    """Of the lanes that touch each piece of this size, the first."""
    addresses, firsts = m.access.addresses, 0
    while lanes:
        lane = first_lane(lanes)
        piece, rest = (addresses[lane] & codes.ALL_LANES) // unit, lanes
        firsts |= 1 << lane
        while rest:
            other = first_lane(rest)
            rest &= rest - 1
            if (addresses[other] & codes.ALL_LANES) // unit == piece:
                lanes &= ~(1 << other)
    return firsts


@native
def _passes(m: Machine, lanes: int) -> int:
    words, loads, most = _firsts(m, lanes, BANK_BYTES), m.scratch, 0
    fill(loads.address, 0, 8 * BANKS)
    while words:
        bank = m.access.addresses[first_lane(words)] // BANK_BYTES % BANKS
        words &= words - 1
        loads[bank] += 1
        most = max(most, loads[bank])
    return most


@native
def _charge(m: Machine, record: Cost, lanes: int, cost: int, least: int) -> None:
    record.cost, record.least = record.cost + cost, record.least + least
    if cost - least > record.worst_waste or not record.worst_lanes:
        record.worst_waste, record.worst_lanes = cost - least, lanes
        for lane in range(codes.WARP_SIZE):
            record.addresses[lane] = m.access.addresses[lane]


@native
def _count(m: Machine, row: Row, memory: int, lanes: int) -> None:
    key = row.address ^ memory << codes.REGION_SHIFT
    place = scramble(key) & ROOM - 1
    while m.costs[place].key and m.costs[place].key != key:
        place = place + 1 & ROOM - 1
    record, addresses = m.costs[place], m.access.addresses
    if not record.key:
        if m.cost_count == ROOM - 1:
            return
        m.cost_places[m.cost_count] = place
        m.cost_count += 1
        record.key, record.launch, record.pc = key, m.launch, m.access.pc
    record.requests, record.lanes = record.requests + 1, record.lanes + count_lanes(lanes)
    if addresses[first_lane(lanes)] >> codes.SPACE_SHIFT != codes.SHARED:
        used = count_lanes(_firsts(m, lanes, 1)) * row.alignment
        least = (used + SECTOR_BYTES - 1) // SECTOR_BYTES
        _charge(m, record, lanes, count_lanes(_firsts(m, lanes, SECTOR_BYTES)), least)
        return
    # A request for 8 or 16 bytes a lane is served by halves or quarters of the warp.
    size = codes.WARP_SIZE // max(row.alignment // BANK_BYTES, 1)
    for start in range(0, codes.WARP_SIZE, size):
        part = lanes & ((1 << size) - 1) << start
        if part:
            _charge(m, record, part, _passes(m, part), 1)
    while lanes:
        record.regions |= 1 << (addresses[first_lane(lanes)] >> codes.REGION_SHIFT & 31)
        lanes &= lanes - 1


@rare
def on_request(m: Machine, row: Row, lanes: int) -> None:
    addresses = m.access.addresses
    while lanes:
        address = addresses[first_lane(lanes)]
        memory, same, rest = _memory_of(address), 0, lanes
        while rest:
            lane = first_lane(rest)
            rest &= rest - 1
            same |= (_memory_of(addresses[lane]) == memory) << lane
        lanes &= ~same
        space = address >> codes.SPACE_SHIFT
        if codes.GLOBAL <= space <= codes.HEAP and space != codes.LOCAL:
            _count(m, row, memory, same)
