"""Asynchronous copies. Each reads its source at once, and lands only when it is waited for."""

from cuda_pitfalls.simulator.checks import births, races, trace, unset
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import U32
from cuda_pitfalls.simulator.native.primitives import fill, first_lane, ones, set_lanes
from cuda_pitfalls.simulator.state import accesses, codes
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import (
    Asynchrony,
    Block,
    Machine,
    Queues,
    Region,
    Row,
    Tie,
    Warp,
)
from cuda_pitfalls.simulator.state.registers import read

_ASYNCHRONY_BYTES = Asynchrony.stride
_EVERY_GROUP = 1 << 62


@rare
def forget_all(m: Machine, block: Block) -> None:
    if block.asynchrony.in_flight:
        fill(block.bound_for.address, 0, m.shared_bytes)
    fill(block.asynchrony.address, 0, _ASYNCHRONY_BYTES)


@inline
def queues_of(m: Machine) -> Queues:
    return m.block.asynchrony.queues[(m.warp.first_thread - m.block.first_thread) // WARP_SIZE]


@inline
def _has_room(m: Machine) -> bool:
    """For a whole warp's. Without it a copy lands early, as it may on a GPU."""
    state = m.block.asynchrony
    return state.copies_used - state.spare_count + WARP_SIZE < m.copy_limit


@native
def _take(m: Machine) -> int:
    state, index = m.block.asynchrony, m.block.asynchrony.spare_copies
    if index == 0:
        state.copies_used += 1
        return state.copies_used
    state.spare_copies, state.spare_count = m.block.copies[index].next, state.spare_count - 1
    return index


@inline
def _give_back(m: Machine, index: int) -> None:
    state = m.block.asynchrony
    m.block.copies[index].next, state.spare_copies = state.spare_copies, index
    state.spare_count += 1


@inline
def _word_of(m: Machine, lane: int) -> int:
    return m.access.base + m.access.offsets[lane] - m.block.shared >> 2


@native
def _look_out(m: Machine, row: Row) -> None:
    """Two copies of one value do not collide, just as two such writes are no race."""
    block, lanes = m.block, m.access.lanes
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        word = _word_of(m, lane)
        index = block.bound_for[word] or (block.bound_for[word + 1] if row.width > 4 else 0)
        if index and not (
            row.order & codes.IS_DEFERRED and block.copies[index].value == read(m, row, 1, lane)
        ):
            races.on_copy_in_flight(m, lane, block.copies[index])


@native
def _begin(m: Machine, row: Row) -> None:
    block, access, queues = m.block, m.access, queues_of(m)
    state, lanes, origin = block.asynchrony, access.lanes, unset.origin_of(m, row, 1)
    state.serial += 1
    if m.births.address:
        births.on_store(m, row, lanes)
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        index, word = _take(m), _word_of(m, lane)
        copy, old = block.copies[index], U32(block.shared)[word]
        copy.next, copy.serial, copy.group = 0, state.serial, queues.committed[lane]
        copy.pc, copy.thread = access.pc, m.warp.first_thread + lane
        copy.where, copy.value, copy.origin = access.addresses[lane], read(m, row, 1, lane), origin
        copy.unset_bits = unset.unset_bits(m, row, 1, lane) if origin else 0
        if block.bound_for[word]:
            access.changes[lane] = copy.value ^ block.copies[block.bound_for[word]].value
        else:
            was_set = U32(block.shared + m.shared_bytes)[word]
            access.changes[lane] = copy.value ^ old | ~was_set & ones(4)
        block.bound_for[word] = index
        if queues.first[lane]:
            block.copies[queues.last[lane]].next = index
        else:
            queues.first[lane] = index
        queues.last[lane] = index
        state.in_flight += 1
        trace.note_copy(m, copy.thread, copy.where)
    races.on_access(m, codes.WRITE, access.lanes)
    m.turn -= 1


@rare
def intercept(m: Machine, row: Row) -> bool:
    """Sees each access to shared memory. Returns whether it has put this one off."""
    if m.block.asynchrony.in_flight:
        _look_out(m, row)
    if row.order & codes.IS_DEFERRED and _has_room(m):
        _begin(m, row)
        return True
    return False


@rare
def commit(m: Machine, lanes: int) -> None:
    committed = queues_of(m).committed
    for lane in range(WARP_SIZE):
        committed[lane] += lanes >> lane & 1


@native
def _land_first(m: Machine, lane: int) -> None:
    block, access, queues = m.block, m.access, queues_of(m)
    index = queues.first[lane]
    copy = block.copies[index]
    access.addresses[lane], access.offsets[lane] = copy.where, copy.where - access.start
    word, at = _word_of(m, lane), access.base + access.offsets[lane]
    U32(at)[0], U32(at + m.shared_bytes)[0] = copy.value, ~copy.unset_bits
    if copy.unset_bits:
        fill(at + 2 * m.shared_bytes, copy.origin, 4)
    if block.copies[block.bound_for[word]].value == copy.value:
        block.bound_for[word] = 0
    queues.first[lane] = copy.next
    block.asynchrony.in_flight -= 1
    _give_back(m, index)


@rare
def land(m: Machine, lanes: int, last_serial: int, groups_left: int) -> None:
    """Those copies of these lanes that are up to a serial, or older than their last few groups."""
    copies, queues = m.block.copies, queues_of(m)
    while lanes:
        # Those that began in one access land as one, the oldest first.
        oldest, together, untied, rest = copies, 0, 0, lanes
        while rest:
            lane = first_lane(rest)
            rest &= rest - 1
            copy = copies[queues.first[lane]]
            is_due = copy.serial <= last_serial or copy.group < queues.committed[lane] - groups_left
            if not (queues.first[lane] and is_due):
                lanes &= ~(1 << lane)
                continue
            if together == 0 or copy.serial < oldest.serial:
                oldest, together = copy, 0
            together |= (copy.serial == oldest.serial) << lane
            untied |= (copy.serial > queues.tied[lane]) << lane
        if together == 0:
            return
        index = oldest.where >> codes.REGION_SHIFT & codes.MAX_REGIONS - 1
        access, region = accesses.begin(m, oldest.pc, 4), Region(m.regions[codes.SHARED])[index]
        access.space, access.region = codes.SHARED, region
        access.start, access.base = region.start, m.block.shared + region.base
        access.lanes = rest = together
        while rest:
            _land_first(m, first_lane(rest))
            rest &= rest - 1
        m.changes, m.work = m.changes + 1, m.work + WARP_SIZE
        if m.trace.capacity:
            trace.note_access(m)
        # An mbarrier has passed on the start of those that are tied to it, and can add no more.
        access.lanes &= untied
        races.on_landing(m)


@rare
def tie(m: Machine, lanes: int, ties: int) -> int:
    """Returns the list `ties`, with the copies that these lanes have begun so far."""
    serial = m.block.asynchrony.serial
    set_lanes(queues_of(m).tied, lanes, serial)
    if not _has_room(m):
        land(m, lanes, serial, _EVERY_GROUP)
        return ties
    index = _take(m)
    new = Tie(m.block.copies[index].address)
    new.next, new.serial, new.warp, new.lanes = ties, serial, m.warp.address, lanes
    return index


@rare
def land_tied(m: Machine, ties: int) -> None:
    running = m.warp
    while ties:
        index, each = ties, Tie(m.block.copies[ties].address)
        m.warp, ties = Warp(each.warp), each.next
        land(m, each.lanes, each.serial, _EVERY_GROUP)
        _give_back(m, index)
    m.warp = running
