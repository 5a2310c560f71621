"""Loads, stores and atomics: finds each lane's memory, moves the data, and tells the checks."""

from cuda_pitfalls.simulator.checks import (
    bounds,
    costs,
    footprints,
    lifetimes,
    ordering,
    races,
    read_only,
    trace,
    unset,
)
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.machine import copies, moving, prefetching
from cuda_pitfalls.simulator.native.marks import apart, inline, native, rare
from cuda_pitfalls.simulator.native.pointers import CACHE_LINE, I64
from cuda_pitfalls.simulator.native.primitives import (
    count_lanes,
    first_lane,
    lanes_equal,
    lanes_like_next,
    lanes_within,
    store_lanes,
    within,
    words_in,
)
from cuda_pitfalls.simulator.native.words import Words
from cuda_pitfalls.simulator.state import accesses, codes, runs
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import Access, Machine, Region, Row
from cuda_pitfalls.simulator.state.registers import read, slot_of, write

_UNKNOWN = -1
_CACHE_MISS = 24  # roughly, in the time of a simple instruction


@inline
def _own_memory(m: Machine, space: int) -> int:
    return m.block.shared if space == codes.SHARED else m.warp.locals if space == codes.LOCAL else 0


@inline
def _inside(access: Access, addresses: Words, alignment: int) -> int:
    """The lanes that are aligned and in the region."""
    store_lanes(access.offsets.address, 8, -1, addresses - access.start)
    return (addresses & alignment - 1 == 0) & within(addresses, access.first, access.count)


@native
def _aim(m: Machine, lane: int, alignment: int, lanes: int) -> int:
    """Point `m.access` at the region that the address of `lane` came from.

    Returns which of `lanes` are aligned and inside it, or _UNKNOWN if there is no such region.
    """
    access, address = m.access, m.access.addresses[lane]
    space, index = address >> codes.SPACE_SHIFT & 15, 0
    if space != codes.HEAP:
        index = address >> codes.REGION_SHIFT & codes.MAX_REGIONS - 1
    if space >= codes.FUNCTION or index >= m.region_counts[space]:
        return _UNKNOWN
    region = Region(m.regions[space])[index]
    start, base, size = region.start, region.base, region.size
    first, lane_stride, set_plane = start, 0, region.set_bits - base if region.set_bits else 0
    if space == codes.SHARED:
        set_plane = 0 if region.starts_set else m.shared_bytes
    elif space == codes.LOCAL:
        frame = address >> codes.FRAME_SHIFT & codes.FRAME_MASK
        first = start = start + (frame << codes.FRAME_SHIFT)
        base += frame * codes.FRAME_UNIT
        size = 0 if lifetimes.is_dead(m, address, lane) else min(size, m.stack_bytes - base)
        lane_stride, set_plane = m.stack_bytes, WARP_SIZE * m.stack_bytes
    elif space == codes.HEAP:
        number = address >> codes.ALLOCATION_SHIFT & codes.MAX_ALLOCATIONS - 1
        allocation = m.heap.allocations[number]
        start += number << codes.ALLOCATION_SHIFT
        first = start + allocation.offset
        size = 0 if allocation.freed_at else allocation.size
    if start == 0:
        return _UNKNOWN
    row = m.rows[access.pc]
    if row.barred >> space & 1 or (region.read_only and codes.STORE <= row.kind <= codes.ATOMIC):
        size = 0
    access.space, access.region, access.start = space, region, start
    access.home, access.base = base, base + _own_memory(m, space)
    access.lane_stride, access.set_plane = lane_stride, set_plane
    access.first, access.count = first, max(size - access.width + 1, 0)
    access.shaped = access.in_runs = access.in_crowds = 0
    return lanes & _inside(access, words_in(access.addresses), alignment)


@native
def _through_windows(m: Machine, lanes: int) -> None:
    """Pinned and managed memory has the host's addresses. These become their regions'."""
    addresses, window = m.access.addresses, m.windows
    lanes &= lanes_within(addresses, 0, 1 << codes.SPACE_SHIFT)
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        address, low, high = addresses[lane], 0, m.window_count
        while not window.first <= address < window.end and low < high:
            middle = low + high >> 1
            window = m.windows[middle]
            if address >= window.end:
                low = middle + 1
            else:
                high = middle
        if window.first <= address < window.end:
            addresses[lane] = address + window.to_region


@rare
def locate(m: Machine) -> None:
    access = m.access
    if m.window_count:
        _through_windows(m, access.lanes)
    if m.marks_locals:
        lifetimes.remove_own_marks(m, access.lanes)
    access.lanes = max(_aim(m, first_lane(access.lanes), 1, access.lanes), 0)


@rare
def confine(m: Machine, pc: int, lanes: int) -> None:
    """The row's inputs are the next access's address, its member array's, and the array's size."""
    row = m.rows[pc]
    addresses, members = I64(slot_of(m, row, 0)), I64(slot_of(m, row, 1))
    last = read(m, row, 2, 0) - row.width
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        offset = addresses[lane] + row.offset - members[lane]
        if 0 <= offset <= last:
            continue
        access = accesses.begin(m, pc, row.width)
        access.lanes, access.addresses[lane] = 1 << lane, addresses[lane] + row.offset
        locate(m)
        if access.lanes:  # or else the access itself will be reported
            thread = m.warp.first_thread + lane
            report(m, codes.PAST_MEMBER, pc, 0, thread, access.addresses[lane]).detail = offset


@rare
def _observe_strong(m: Machine, row: Row, lanes: int, failed: int) -> None:
    """Tell the checks of an atomic or volatile access."""
    access, access_class = m.access, row.access
    if row.order & codes.OF_MBARRIER:  # whole blocks spin on one, so neighbours share a witness
        races.on_access(m, access_class, lanes & ~(lanes_like_next(access.offsets) & lanes >> 1))
        return
    m.toil += count_lanes(lanes) * (4 if m.orders else 1)
    if access_class == codes.FLAG_WRITE:
        unfenced = lanes
        if m.orders:
            unfenced &= lanes_equal(m.warp.knowledge.fenced_in_block, 0)
        races.on_access(m, codes.WRITE, unfenced)
        lanes &= ~unfenced
    is_timed = row.order & codes.OBSERVES and access.region.tracked
    if is_timed:
        ordering.next_moment(m)
    races.on_access(m, access_class, lanes & ~failed)
    if is_timed:
        ordering.next_moment(m)
    if failed:
        races.on_access(m, access_class - 1, failed)  # each atomic write's class follows its read's
        ordering.next_moment(m)
    while lanes and m.orders:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        location = access.base + access.offsets[lane]
        if row.kind != codes.STORE:
            ordering.on_strong_read(m, lane, location, row.order)
        if row.kind != codes.LOAD and not failed >> lane & 1:
            ordering.on_strong_write(m, lane, location, row.order, row.kind == codes.ATOMIC)


@rare
def _stray(m: Machine, row: Row, lane: int, is_known: bool) -> None:
    access = m.access
    if bounds.on_stray(m, lane, is_known):
        # It has been reported once, and what it finds there is not reported again as unset.
        access.lanes = 1 << lane
        if row.kind != codes.STORE or access.space == codes.GLOBAL:
            access.set_plane = 0
            access.base += lane * access.lane_stride
            access.lane_stride = 0
        moving.move(m, row, 1 << lane)
        if m.trace.capacity:
            trace.note_access(m)
    elif row.outputs:
        write(m, row, 0, lane, 0)


@inline
def _carry_out(m: Machine, row: Row, lanes: int) -> None:
    """For lanes that `_aim` has found inside one region."""
    access, lane = m.access, first_lane(lanes)
    access.lanes = lanes
    if row.kind != codes.ATOMIC and access.space != codes.LOCAL:
        runs.find(access, lanes, row.kind == codes.LOAD)
    if m.is_asynchronous and access.space == codes.SHARED and copies.intercept(m, row):
        return
    is_large = access.region.size > prefetching.CACHED_BYTES and access.space != codes.LOCAL
    if is_large and abs(access.offsets[lane] - access.offsets[lane ^ 1]) > CACHE_LINE:
        m.toil += _CACHE_MISS * count_lanes(lanes)
        prefetching.for_scattered(m, row, lanes)
    elif is_large:
        prefetching.for_next_time(m, row, lanes)
    failed = moving.move(m, row, lanes)
    if row.kind == codes.STORE and m.warp.unset_slots:
        unset.on_unset_store(m, lanes)
    if access.space == codes.LOCAL:
        return
    if m.marked.address and access.region.marks:
        footprints.on_access(m, row, lanes)
    if access.region.first_uses.address:
        read_only.on_access(m, lanes)
    if row.access > codes.WRITE:
        _observe_strong(m, row, lanes, failed)
        m.turn -= 1
    elif access.region.tracked and not row.order & codes.READS_BACK:
        races.on_access(m, row.access, lanes)
        m.turn -= 1
    if m.trace.capacity:
        trace.note_access(m)


@rare
def _access_in_parts(m: Machine, row: Row, lanes: int) -> None:
    """Region by region, and each stray lane by itself."""
    last = lanes & -lanes if row.kind == codes.ATOMIC and m.schedule == codes.ROTATED else 0
    while lanes and m.status == codes.RUNNING:
        ready = lanes & ~last or lanes
        lane = first_lane(ready)
        inside = _aim(m, lane, row.alignment, ready)
        if inside == _UNKNOWN or not inside >> lane & 1:
            _stray(m, row, lane, inside != _UNKNOWN)
            lanes &= ~(1 << lane)
        else:
            _carry_out(m, row, inside)
            lanes &= ~inside


@apart
def _aim_anew(m: Machine, pc: int, lanes: int) -> bool:
    """Returns whether the lanes are all inside one region. If not, it has dealt with them."""
    row = m.rows[pc]
    access = accesses.begin(m, pc, row.width)
    if m.marks_locals:
        lifetimes.remove_own_marks(m, lanes)
    if m.window_count:
        _through_windows(m, lanes)
    if m.costs.address:
        costs.on_request(m, row, lanes)
    is_usual = m.status == codes.RUNNING and m.schedule != codes.ROTATED
    if not is_usual or _aim(m, first_lane(lanes), row.alignment, lanes) != lanes:
        _access_in_parts(m, row, lanes)
        return False
    may_move = access.space == codes.HEAP or (access.space == codes.LOCAL and m.moves_frames)
    if not (may_move or m.costs.address):
        access.aimed_in = m.launch + 1
    return True


@apart
def access_memory(m: Machine, pc: int, lanes: int) -> None:
    row, access = m.rows[pc], accesses.of_row(m, pc)
    addresses = words_in(I64(slot_of(m, row, row.outputs))) + row.offset
    store_lanes(m.addresses.address, 8, -1, addresses)
    m.work += count_lanes(lanes)
    is_aimed = access.aimed_in == m.launch + 1 and access.pc == pc and m.status == codes.RUNNING
    if is_aimed and lanes & ~_inside(access, addresses, row.alignment) == 0:
        m.access, access.base = access, access.home + _own_memory(m, access.space)
    elif not _aim_anew(m, pc, lanes):
        return
    _carry_out(m, row, lanes)
