"""Moves the data of an access whose lanes have found their memory."""

from cuda_pitfalls.simulator.checks import births, unset
from cuda_pitfalls.simulator.native.marks import apart, inline, rare
from cuda_pitfalls.simulator.native.primitives import (
    call,
    first_lane,
    ones,
    only,
    peek,
    peek_lanes,
    poke,
    poke_lanes,
    scramble,
    spread,
    store_lanes,
)
from cuda_pitfalls.simulator.state import codes, runs
from cuda_pitfalls.simulator.state.records import Machine, Row
from cuda_pitfalls.simulator.state.registers import slot_of


@inline
def _start_of(m: Machine, run: int, width: int) -> int:
    """The host address that the run's lane 0 would have."""
    lane = first_lane(run)
    return m.access.base + m.access.offsets[lane] - lane * width


@inline
def _gather(m: Machine, to: int, lanes: int, width: int, has_unset_bits: bool) -> int:
    access = m.access
    base, offsets = access.base, access.offsets
    stride, plane = access.lane_stride, access.set_plane
    lane_bytes, set_bits = max(width, 2), -1
    while run := runs.first(access, lanes):
        lanes, at = lanes & ~run, _start_of(m, run, width)
        poke_lanes(to, lane_bytes, run, peek_lanes(at, width, run))
        if has_unset_bits and run & (peek_lanes(at + plane, width, run) != ones(width)):
            set_bits = 0
    while crowd := runs.first_crowd(access, lanes):
        lanes, at = lanes & ~crowd, base + offsets[first_lane(crowd)]
        poke_lanes(to, lane_bytes, crowd, spread(peek(at, width)))
        set_bits &= peek(at + plane, width) if has_unset_bits else -1
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        at = base + offsets[lane]
        if has_unset_bits:
            at += lane * stride
            set_bits &= peek(at + plane, width)
        poke(to + lane * lane_bytes, lane_bytes, peek(at, width))
    return ~set_bits & ones(width)


@apart
def _load(m: Machine, row: Row, lanes: int) -> int:
    """Returns whether any bit that it loaded is unset."""
    to, width = slot_of(m, row, 0), row.width
    if width == 4 and m.access.set_plane:
        return _gather(m, to, lanes, 4, True)
    if width == 4:
        return _gather(m, to, lanes, 4, False)
    if width == 1:
        return _gather(m, to, lanes, 1, m.access.set_plane != 0)
    return _gather(m, to, lanes, width, m.access.set_plane != 0)


@inline
def _scatter(m: Machine, source: int, lanes: int, width: int) -> int:
    access = m.access
    base, offsets = access.base, access.offsets
    stride, plane = access.lane_stride, access.set_plane
    changes, changed = access.changes, 0
    while run := runs.first(access, lanes):
        lanes, at = lanes & ~run, _start_of(m, run, width)
        values = peek_lanes(source, max(width, 2), run) & ones(width)
        differences = peek_lanes(at, width, run) ^ values
        poke_lanes(at, width, run, values)
        if plane:
            differences |= only(run, peek_lanes(at + plane, width, run) ^ ones(width))
            poke_lanes(at + plane, width, run, spread(-1))
        store_lanes(changes.address, 8, run, differences)
        changed |= differences != 0
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        at = base + lane * stride + offsets[lane]
        value = peek(source + lane * max(width, 2), width)
        change = peek(at, width) ^ value
        poke(at, width, value)
        if plane:
            change |= ~peek(at + plane, width) & ones(width)
            poke(at + plane, width, -1)
        changes[lane] = change
        changed |= change
    return changed


@rare
def _hash_local_stores(m: Machine, row: Row, lanes: int) -> None:
    """A polling loop has made progress only if its thread's own memory ends up different."""
    access, source = m.access, slot_of(m, row, 1)
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        at = access.base + lane * access.lane_stride + access.offsets[lane]
        value = peek(source + lane * max(row.width, 2), row.width)
        place = scramble(at - m.warp.locals)
        m.warp.local_hashes[lane] += scramble(place + value) - scramble(place + peek(at, row.width))


@apart
def _store(m: Machine, row: Row, lanes: int) -> None:
    source, is_local = slot_of(m, row, 1), m.access.space == codes.LOCAL
    if is_local and m.warp.has_polled:
        _hash_local_stores(m, row, lanes)
    if row.width == 4:
        changed = _scatter(m, source, lanes, 4)
    elif row.width == 1:
        changed = _scatter(m, source, lanes, 1)
    else:
        changed = _scatter(m, source, lanes, row.width)
    if changed and not is_local:
        m.changes += 1


@inline
def _update_lanes(m: Machine, row: Row, lanes: int, width: int) -> int:
    access = m.access
    base, offsets = access.base, access.offsets
    stride, plane = access.lane_stride, access.set_plane
    to, first, second = slot_of(m, row, 0), slot_of(m, row, 2), slot_of(m, row, row.count - 1)
    handler, compares = row.handler, row.variant == codes.COMPARE_AND_SWAP
    in_shared = access.space == codes.SHARED
    failed, changed, follows = 0, 0, m.births.address
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        at = base + lane * stride + offsets[lane]
        if plane and peek(at + plane, width) != ones(width):
            unset.on_unset_load(m, 1 << lane)
        old, operand = peek(at, width), peek(first + lane * width, width)
        if not compares:
            new = call(handler, old, operand, in_shared, 0) & ones(width)
        elif old == operand:
            new = peek(second + lane * width, width)
        else:
            new, failed = old, failed | 1 << lane
        if follows:
            births.on_update(m, row, lane, old, new, peek(second + lane * width, width))
        poke(at, width, new)
        poke(to + lane * width, width, old)
        changed |= old ^ new
    if changed:
        m.changes += 1
    return failed


@apart
def _update(m: Machine, row: Row, lanes: int) -> int:
    """Returns the lanes whose compare-and-swap failed, and so only read."""
    if row.width == 4:
        return _update_lanes(m, row, lanes, 4)
    return _update_lanes(m, row, lanes, row.width)


@inline
def move(m: Machine, row: Row, lanes: int) -> int:
    if row.kind == codes.ATOMIC:
        return _update(m, row, lanes)
    if row.kind == codes.STORE:
        _store(m, row, lanes)
    elif _load(m, row, lanes):
        unset.on_unset_load(m, lanes)
    if m.births.address and row.kind == codes.STORE:
        births.on_store(m, row, lanes)
    elif m.births.address:
        births.on_load(m, row, lanes)
    return 0
