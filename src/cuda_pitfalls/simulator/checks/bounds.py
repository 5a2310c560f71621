"""An access must be aligned, and inside the array or variable that its pointer came from."""

from cuda_pitfalls.simulator.checks.lifetimes import is_dead
from cuda_pitfalls.simulator.checks.reports import ranked_report, report
from cuda_pitfalls.simulator.checks.trace import note
from cuda_pitfalls.simulator.native.marks import rare
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine, Region

_ARRAYS_SEARCHED = 16


@rare
def _is_in_an_array(m: Machine, location: int) -> bool:
    arrays = Region(m.regions[codes.GLOBAL])
    for index in range(min(m.region_counts[codes.GLOBAL], _ARRAYS_SEARCHED)):
        if 0 <= location - arrays[index].base < arrays[index].size:
            return True
    return False


@rare
def on_stray(m: Machine, lane: int, is_known: bool) -> bool:
    """Report a lane that failed the test, and say whether its access still lands somewhere.

    If it does, `m.access` describes where. If hardware would end the launch, it is ended.
    """
    access, region = m.access, m.access.region
    address, thread = access.addresses[lane], m.warp.first_thread + lane
    if m.trace.capacity and not m.trace.per_warp:
        note(m, codes.STRAY_EVENT, access.pc, thread, address, 0)
    if address & (m.rows[access.pc].alignment - 1):
        report(m, codes.MISALIGNED, access.pc, 0, thread, address)
        m.status = codes.MISALIGNED_ADDRESS
        return False
    is_atomic = m.rows[access.pc].kind == codes.ATOMIC
    if is_known and (
        m.rows[access.pc].barred >> access.space & 1 or (is_atomic and region.read_only)
    ):
        report(m, codes.WRONG_SPACE, access.pc, 0, thread, address)
        m.status = codes.TRAPPED if is_atomic else codes.INVALID_ADDRESS_SPACE
        return False
    kind, freed_at, size = codes.OUT_OF_BOUNDS, 0, 0
    offset, low, high = address - access.start, 0, 0
    if is_known:
        low, high = region.mapped_from, region.mapped_to
        if access.space == codes.LOCAL:
            low = m.warp.locals - access.base
            high = low + m.stack_bytes
            unmarked = offset & (1 << codes.OWNER_SHIFT) - 1
            if m.marks_locals and unmarked != offset and unmarked < region.size:
                kind, address, offset = codes.FOREIGN_LOCAL, access.start + unmarked, unmarked
            elif 0 <= offset < region.size and offset >= high:
                kind, is_known = codes.STACK_OVERFLOW, False
            elif 0 <= offset < region.size and is_dead(m, address, lane):
                kind = codes.DEAD_LOCAL
        elif access.space == codes.HEAP:
            number = address >> codes.ALLOCATION_SHIFT & codes.MAX_ALLOCATIONS - 1
            allocation = m.heap.allocations[number]
            freed_at, size = allocation.freed_at, allocation.size
            if freed_at:
                kind = codes.USE_AFTER_FREE
            address -= allocation.offset  # reports count from the allocation's first byte
        if region.read_only and m.rows[access.pc].kind != codes.LOAD:
            is_known = False
    lands = is_known and low <= offset <= high - access.width
    is_fatal = not (
        is_known and low - region.slack_below <= offset <= high + region.slack_above - access.width
    )
    # The best example is the one that does the most harm.
    hits_array = lands and access.space == codes.GLOBAL and _is_in_an_array(m, region.base + offset)
    harm = 2 if is_fatal else hits_array
    ranked_report(m, kind, access.pc, freed_at, thread, address, harm).detail = size
    if is_fatal:
        m.status = codes.ILLEGAL_ADDRESS
    access.offsets[lane] = offset
    return lands
