"""`malloc` and `free` inside a kernel."""

from cuda_pitfalls.simulator.checks import history, unset
from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.native.marks import native, rare
from cuda_pitfalls.simulator.native.pointers import U32
from cuda_pitfalls.simulator.native.primitives import first_lane
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine, Region
from cuda_pitfalls.simulator.state.registers import read, write

_SMALLEST_SHIFT = 4


@native
def _charge(size: int) -> int:
    """What an allocation takes of the heap's limit. A fit to how many an H100 gave out."""
    units = 1
    while 80 * units < size + 16:
        units *= 2
    return 92 * units if size <= 1024 else size


@native
def _size_shift(size: int) -> int:
    shift = _SMALLEST_SHIFT
    while 1 << shift < size:
        shift += 1
    return shift


@native
def _allocate(m: Machine, pc: int, lane: int, size: int) -> int:
    heap, region = m.heap, Region(m.regions[codes.HEAP])
    if not 0 <= size <= heap.limit or heap.in_use + _charge(size) > heap.limit:
        return 0
    shift = _size_shift(size)
    offset = heap.free_lists[shift]
    if offset:
        heap.free_lists[shift] = U32(heap.links)[offset >> _SMALLEST_SHIFT]
    elif heap.top + (1 << shift) <= region.size:
        offset, heap.top = heap.top, heap.top + (1 << shift)
    else:
        return 0
    # Numbers come round again only after a million others, so a stale pointer is still known.
    number = heap.issued % codes.MAX_ALLOCATIONS
    while heap.allocations[number].offset and not heap.allocations[number].freed_at:
        heap.issued += 1
        number = heap.issued % codes.MAX_ALLOCATIONS
    heap.issued += 1
    heap.in_use += _charge(size)
    allocation = heap.allocations[number]
    allocation.offset, allocation.size, allocation.freed_at = offset, size, 0
    allocation.pc, allocation.launch, allocation.thread = pc, m.launch, m.warp.first_thread + lane
    unset.poison(region.base + offset, region.set_bits - region.base, 1 << shift, True)
    history.forget(m, region, offset, 1 << shift)
    m.work += size // 16
    return region.start + (number << codes.ALLOCATION_SHIFT) + offset


@rare
def malloc(m: Machine, pc: int, lanes: int) -> None:
    row = m.rows[pc]
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        size = read(m, row, 1, lane)
        address = _allocate(m, pc, lane, size)
        if address == 0:
            report(m, codes.HEAP_FULL, pc, 0, m.warp.first_thread + lane, 0).detail = size
        write(m, row, 0, lane, address)


@rare
def free(m: Machine, pc: int, lanes: int) -> None:
    heap = m.heap
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        address, thread = read(m, m.rows[pc], 0, lane), m.warp.first_thread + lane
        if address == 0:
            continue
        number = address >> codes.ALLOCATION_SHIFT & codes.MAX_ALLOCATIONS - 1
        allocation = heap.allocations[number]
        start = Region(m.regions[codes.HEAP]).start + (number << codes.ALLOCATION_SHIFT)
        if allocation.offset == 0 or address != start + allocation.offset:
            report(m, codes.BAD_FREE, pc, 0, thread, address)
        elif allocation.freed_at:
            report(m, codes.BAD_FREE, pc, allocation.freed_at, thread, address)
        else:
            allocation.freed_at, shift = pc + 1, _size_shift(allocation.size)
            heap.in_use -= _charge(allocation.size)
            U32(heap.links)[allocation.offset >> _SMALLEST_SHIFT] = heap.free_lists[shift]
            heap.free_lists[shift] = allocation.offset
