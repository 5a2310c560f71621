"""Follows unset bits through registers and memory, and reports where one has an effect.

That is where it decides a branch, forms an address, or leaves the kernel. Copying it, or computing
a result that is thrown away, is no fault, and neither is a copy from one global array to another,
or of a struct to one, which stays unset there. Each register has a shadow of its unset bits and the
origin of the last of them; a warp with no unset register pays nothing.
"""

from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.checks.trace import note, watched_lane
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import U8, U32
from cuda_pitfalls.simulator.native.primitives import (
    call,
    fill,
    first_lane,
    lanes_equal,
    ones,
    peek,
    peek_lanes,
    poke,
    scramble,
)
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine, Region, Row
from cuda_pitfalls.simulator.state.registers import (
    get_lane,
    read,
    set_lane,
    set_lanes_of,
    slot_of,
    width_of,
    write,
)


@inline
def shadow_of(m: Machine, row: Row, operand: int) -> int:
    offset = row.operands[operand]
    return m.constants + m.zero if offset < 0 else m.warp.registers + m.register_bytes + offset


@inline
def _origin_cell(m: Machine, offset: int) -> U8:
    return U8(m.warp.registers + 2 * m.register_bytes + (offset >> codes.SLOT_SHIFT))


@native
def origin_of(m: Machine, row: Row, operand: int) -> int:
    offset = row.operands[operand]
    return 0 if offset < 0 else _origin_cell(m, offset)[0]


@native
def unset_bits(m: Machine, row: Row, operand: int, lane: int) -> int:
    return get_lane(shadow_of(m, row, operand), width_of(row, operand), lane)


@native
def _unset_lanes(m: Machine, row: Row, operand: int) -> int:
    shadow, width = shadow_of(m, row, operand), width_of(row, operand)
    return peek_lanes(shadow, width, -1) != 0 if width else U32(shadow)[0]


@native
def _label(m: Machine, row: Row, operand: int, origin: int) -> None:
    cell = _origin_cell(m, row.operands[operand])
    m.warp.unset_slots += (origin != 0) - (cell[0] != 0)
    cell[0] = origin


@native
def mark(m: Machine, row: Row, operand: int, lane: int, bits: int, origin: int) -> None:
    set_lane(shadow_of(m, row, operand), width_of(row, operand), lane, bits)
    if bits:
        _label(m, row, operand, origin)


@native
def _mark_lanes(m: Machine, row: Row, operand: int, lanes: int, bits: int) -> None:
    shadow, width = shadow_of(m, row, operand), width_of(row, operand)
    set_lanes_of(shadow, width, lanes, bits)


@native
def relabel(m: Machine, row: Row, operand: int, origin: int) -> None:
    origin = origin or origin_of(m, row, operand)
    _label(m, row, operand, origin if origin and _unset_lanes(m, row, operand) else 0)


@inline
def _keeps_no_origins(space: int) -> bool:
    """Whether its memory remembers only that a bit is unset, and not why."""
    return codes.GLOBAL <= space <= codes.VARIABLE


@native
def _lies_in_a_struct(m: Machine, address: int) -> int:
    space = address >> codes.SPACE_SHIFT & 15
    if not codes.SHARED <= space <= codes.LOCAL:
        return 0
    return Region(m.regions[space])[address >> codes.REGION_SHIFT & codes.MAX_REGIONS - 1].is_struct


@rare
def new_origin(m: Machine, pc: int, lane: int, address: int, cause: int) -> int:
    """One per row. Past the limit, rows share the last."""
    if m.origin_at[pc] == 0:
        is_global = _keeps_no_origins(address >> codes.SPACE_SHIFT)
        is_member = _lies_in_a_struct(m, address)
        if m.origin_count >= codes.MAX_ORIGINS - 2:
            return m.origin_count
        m.origin_at[pc] = m.origin_count + 1
        for is_copy in range(1 if is_global else is_member, -1, -1):
            m.origin_count += 1
            origin = m.origins[m.origin_count]
            origin.pc, origin.thread = pc, m.warp.first_thread + lane
            origin.where, origin.cause, origin.is_copy = address, cause, is_copy
            origin.is_member = is_member
    return m.origin_at[pc]


@native
def _first_use(m: Machine, origin: int, pc: int, lane: int) -> int:
    """A variable that was never set is blamed on the line that first uses it."""
    made_at = m.origins[origin].pc
    if m.rows[made_at].kind == codes.UNDEFINE:
        return new_origin(m, pc, lane, 0, made_at + 1)
    return origin


@rare
def _report_use(m: Machine, origin: int, pc: int, lane: int) -> None:
    source = m.origins[_first_use(m, origin, pc, lane)]
    found = report(m, codes.UNSET, source.pc, pc, source.thread, source.where)
    found.other_thread, found.detail = m.warp.first_thread + lane, source.cause


@native
def _combine(m: Machine, row: Row, lanes: int, origin: int) -> None:
    """A bit of an `and` or an `or` is set if either side settles it."""
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        m.toil += 2
        left, right = unset_bits(m, row, 1, lane), unset_bits(m, row, 2, lane)
        bits = left | right
        if bits and row.variant != codes.XORS_BITS:
            flip = -1 if row.variant == codes.ORS_BITS else 0
            bits &= (read(m, row, 1, lane) ^ flip | left) & (read(m, row, 2, lane) ^ flip | right)
        mark(m, row, 0, lane, bits, origin)


@native
def _propagate(m: Machine, row: Row, pc: int, lanes: int) -> None:
    origin, spoiled, touched = 0, 0, 0
    for operand in range(row.outputs, row.count):
        unset = _unset_lanes(m, row, operand) & lanes if origin_of(m, row, operand) else 0
        if unset:
            origin, touched = origin_of(m, row, operand), touched | unset
            spoiled |= 0 if row.carried >> operand & 1 else unset
    if origin and row.variant != codes.COPIES:
        origin = _first_use(m, origin, pc, first_lane(touched))
        origin += m.origins[origin].is_copy if spoiled or not row.carried else 0
    if origin and codes.ANDS_BITS <= row.variant <= codes.XORS_BITS:
        _combine(m, row, lanes, origin)
    elif origin and row.carried:
        # The instruction moves unset bits just as it moves the bits themselves.
        shadows = m.scratch
        for operand in range(row.count):
            shadows[operand] = row.operands[operand]
            if operand < row.outputs or row.carried >> operand & 1:
                offset = shadows[operand]
                shadows[operand] = m.zero if offset < 0 else offset + m.register_bytes
        call(row.handler, m.warp.registers, m.constants, shadows.address, lanes)
    for operand in range(row.outputs):
        if origin or origin_of(m, row, operand):
            if not (origin and row.carried):
                _mark_lanes(m, row, operand, lanes, 0)
            _mark_lanes(m, row, operand, spoiled, -1)
            relabel(m, row, operand, origin)


@inline
def before(m: Machine, pc: int, lanes: int) -> None:
    """Called ahead of each row while the warp has an unset register."""
    row, origins = m.rows[pc], 0
    m.toil += 10
    for operand in range(row.count):
        origins |= origin_of(m, row, operand)
    if origins:
        _meet(m, row, pc, lanes)


@rare
def _meet(m: Machine, row: Row, pc: int, lanes: int) -> None:
    if row.kind == codes.COMPUTE:
        _propagate(m, row, pc, lanes)
        return
    for operand in range(row.outputs, row.count):
        origin = 0 if row.carried >> operand & 1 else origin_of(m, row, operand)
        unset = _unset_lanes(m, row, operand) & lanes if origin else 0
        while unset:
            _report_use(m, origin, pc, first_lane(unset))
            unset &= unset - 1
    # A shuffle marks its own result, which may be the register that it reads.
    for operand in range(0 if row.kind == codes.COLLECTIVE and row.carried else row.outputs):
        if origin_of(m, row, operand):
            _mark_lanes(m, row, operand, lanes, 0)
            relabel(m, row, operand, 0)


@rare
def on_undefine(m: Machine, pc: int, lanes: int) -> None:
    row, origin = m.rows[pc], new_origin(m, pc, first_lane(lanes), 0, 0)
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        write(m, row, 0, lane, scramble(m.seed + (pc << 32) + m.warp.first_thread + lane))
        mark(m, row, 0, lane, -1, origin)


@inline
def poison(data: int, plane: int, size: int, may_have_origins: int) -> None:
    """A block's memory has none until its launch has one, and their plane then takes no pages."""
    fill(data + plane, 0, size)
    if may_have_origins:
        fill(data + 2 * plane, 0, size)


@native
def _data_bits(m: Machine, lane: int) -> int:
    """The bits of this lane's access that are not a struct's padding."""
    access, region = m.access, m.access.region
    bits = ones(access.width)
    for byte in range(access.width if region.element_size else 0):
        if not region.data_bytes[(access.offsets[lane] + byte) % region.element_size]:
            bits &= ~(0xFF << 8 * byte)
    return bits


@native
def was_stored(m: Machine, lane: int, bits: int) -> bool:
    """Whether these unset bits, which the lane has loaded, were put there from somewhere else."""
    access = m.access
    if _keeps_no_origins(access.space):
        return False
    at = access.base + lane * access.lane_stride + access.offsets[lane]
    return 0 < U8(at + 2 * access.set_plane)[first_lane(bits) // 8] <= m.origin_count


@rare
def on_unset_load(m: Machine, lanes: int) -> None:
    """Some of these lanes have loaded unset bits. Those bits become garbage, and stay unset."""
    access, row = m.access, m.rows[m.access.pc]
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        at = access.base + lane * access.lane_stride + access.offsets[lane]
        m.toil += 8
        bits = ~peek(at + access.set_plane, access.width) & _data_bits(m, lane)
        if bits == 0:
            continue
        address, is_global = access.addresses[lane], _keeps_no_origins(access.space)
        origin = 0 if is_global else U8(at + 2 * access.set_plane)[first_lane(bits) // 8]
        if not 0 < origin <= m.origin_count:  # the heap may have one of an earlier launch
            origin = new_origin(m, access.pc, lane, address, 0)
            garbage = scramble(m.seed + address + (0 if is_global else m.block.index << 20)) & bits
            if not (is_global and m.keeps_leftovers):
                poke(at, access.width, peek(at, access.width) & ~bits | garbage)
        if m.trace.thread_count == 1:
            note(m, codes.UNSET_EVENT, access.pc, m.warp.first_thread + lane, address, 0)
        if row.kind == codes.ATOMIC:
            _report_use(m, origin, access.pc, lane)
            poke(at + access.set_plane, access.width, -1)
        else:
            alike = 1 << lane
            if access.lane_stride == 0 and not watched_lane(m):
                alike |= lanes & lanes_equal(access.offsets, access.offsets[lane])
            lanes &= ~alike
            set_lanes_of(slot_of(m, row, 0), width_of(row, 0), alike, peek(at, access.width))
            _mark_lanes(m, row, 0, alike, bits)
            _label(m, row, 0, origin)


@native
def _only_copies(m: Machine, origin: int) -> int:
    """Whether this store does. A member that goes alone to an array of numbers is used."""
    source, pc = m.origins[origin], m.access.pc
    is_in_vector = (m.rows[pc].order | m.rows[max(pc - 1, 0)].order) & codes.CONTINUES
    if source.is_member and m.access.region.is_scalar and not is_in_vector:
        return 0
    return source.is_copy


@rare
def on_unset_store(m: Machine, lanes: int) -> None:
    access, row = m.access, m.rows[m.access.pc]
    origin = origin_of(m, row, 1)
    while lanes and origin:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        bits = unset_bits(m, row, 1, lane) & _data_bits(m, lane)
        is_global = _keeps_no_origins(access.space)
        if bits and access.set_plane and (not is_global or _only_copies(m, origin)):
            at = access.base + lane * access.lane_stride + access.offsets[lane]
            poke(at + access.set_plane, access.width, ~bits)
            if not is_global:
                kept = _first_use(m, origin, access.pc, lane)
                fill(at + 2 * access.set_plane, kept, access.width)
        elif bits:
            _report_use(m, origin, access.pc, lane)
