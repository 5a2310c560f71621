"""A block's life: its memory, its start, and its barriers."""

from cuda_pitfalls.simulator.checks import barriers, filming, lifetimes, ordering, unset
from cuda_pitfalls.simulator.machine import collectives, copies, counted
from cuda_pitfalls.simulator.machine.groups import resume
from cuda_pitfalls.simulator.native.marks import native, rare
from cuda_pitfalls.simulator.native.pointers import U32
from cuda_pitfalls.simulator.native.primitives import copy, fill, first_lane
from cuda_pitfalls.simulator.state.codes import ALL_LANES, WARP_SIZE
from cuda_pitfalls.simulator.state.records import (
    Asynchrony,
    Block,
    Copy,
    Knowledge,
    Machine,
    Mbarrier,
    Warp,
)
from cuda_pitfalls.simulator.state.registers import frame_pointers

_KNOWLEDGE_BYTES = Knowledge.stride


@rare
def open_slot(m: Machine, address: int) -> Block:
    """Make a slot of zeroed memory ready for one block after another."""
    block, layout = Block(address), m.layout
    block.warps = Warp(address + layout.warps)
    block.shared, block.history = address + layout.shared, address + layout.history
    block.asynchrony = Asynchrony(address + layout.asynchrony)
    block.bound_for, block.copies = U32(address + layout.bound_for), Copy(address + layout.copies)
    block.mbarriers = Mbarrier(address + layout.mbarriers)
    for w in range(m.warps_per_block):
        warp = block.warps[w]
        warp.present = (1 << min(m.threads_per_block - w * WARP_SIZE, WARP_SIZE)) - 1
        warp.registers = address + layout.registers + w * layout.warp_bytes
        warp.knowledge = Knowledge(warp.registers + layout.knowledge)
        warp.locals = warp.registers + layout.locals
        copy(warp.registers, m.preset + w * m.preset_bytes, m.preset_bytes)
    return block


@native
def start(m: Machine, block: Block, index: int) -> None:
    block.index, block.first_thread = index, index * m.warps_per_block * WARP_SIZE
    block.floor = ordering.next_moment(m)
    unset.poison(block.shared, m.shared_bytes, m.shared_bytes, m.origin_count)
    if m.is_asynchronous:
        copies.forget_all(m, block)
    # The first preset registers are the block's index and its multiprocessor.
    first = U32(block.warps.registers)
    x, y, z = index % m.grid[0], index // m.grid[0] % m.grid[1], index // (m.grid[0] * m.grid[1])
    multiprocessor = index % m.multiprocessors
    for lane in range(WARP_SIZE):
        first[lane], first[WARP_SIZE + lane], first[2 * WARP_SIZE + lane] = x, y, z
        first[3 * WARP_SIZE + lane] = multiprocessor
    for w in range(m.warps_per_block):
        warp = block.warps[w]
        if w:
            copy(warp.registers, first.address, 4 * WARP_SIZE * 4)
        warp.first_thread, warp.alive = block.first_thread + w * WARP_SIZE, warp.present
        warp.groups[0], warp.group_count, warp.idle = m.entry << 32 | warp.present, 1, 0
        warp.has_polled = 0
        for lane in range(WARP_SIZE if m.moves_frames else 0):
            frame_pointers(m, warp)[lane] = lifetimes.owner_mark(m, lane, warp.first_thread)
            warp.cuda_stack[lane] = 0
        if warp.unset_slots:
            shadows = m.layout.knowledge - m.register_bytes
            fill(warp.registers + m.register_bytes, 0, shadows)
            warp.unset_slots = 0
        if block.has_knowledge:
            fill(warp.knowledge.address, 0, _KNOWLEDGE_BYTES)
    block.has_knowledge = block.has_news = block.has_diverged = 0
    if m.film.address:
        filming.on_start(m, block)


@native
def settle(m: Machine) -> bool:
    """Release the block's threads if all wait for each other. Returns whether any are alive."""
    warps, alive, on_their_way, votes = m.block.warps, 0, 0, 0
    for w in range(m.warps_per_block):
        warp = warps[w]
        if warp.at_collective and not (warp.group_count or warp.parked or warp.held):
            m.warp, m.progressed = warp, 1
            collectives.settle(m, True)
        alive |= warp.alive
        on_their_way |= warp.alive & ~warp.at_barrier
        if warp.at_barrier:
            votes |= m.rows[warp.pcs[first_lane(warp.at_barrier)]].outputs
    if alive and not on_their_way:
        barriers.on_barrier(m)
        ordering.on_barrier(m)
        if votes:
            collectives.vote_at_barrier(m, -1)
        for w in range(m.warps_per_block):
            resume(warps[w], warps[w].at_barrier & ALL_LANES, 1)
            warps[w].at_barrier = 0
    elif m.is_asynchronous:
        counted.settle(m)
    if warps.pose.address:
        filming.on_settled(m)
    return alive != 0
