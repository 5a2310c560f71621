"""All threads of a block must wait at the same barrier, and a warp's mask must fit its callers."""

from cuda_pitfalls.simulator.checks.reports import report
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import first_lane, lanes_equal
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine
from cuda_pitfalls.simulator.state.registers import read, slot_of


@rare
def _disagree(m: Machine, pc: int, thread: int, operand: int, kind: int) -> bool:
    """Report a thread that has another value than `thread` for this operand of their barrier."""
    row, value = m.rows[pc], 0
    for w in range(m.warps_per_block):
        warp = m.warp = m.block.warps[w]
        if warp.first_thread == thread & -codes.WARP_SIZE:
            value = read(m, row, operand, thread % codes.WARP_SIZE)
        others = warp.alive & ~lanes_equal(I64(slot_of(m, row, operand)), value)
        if others:
            report(m, kind, pc, pc, thread, 0).other_thread = warp.first_thread + first_lane(others)
            return True
    return False


@native
def on_barrier(m: Machine) -> None:
    """Every thread of the block now waits at a barrier, or has exited.

    A barrier's first inputs are its id, and a number for the passes and calls that led to it.
    """
    pc, thread, exited, astray, astray_pc = -1, 0, -1, -1, 0
    for w in range(m.warps_per_block):
        warp = m.block.warps[w]
        if warp.alive != warp.present and exited < 0:
            exited = warp.first_thread + first_lane(warp.present & ~warp.alive)
        if warp.alive and pc < 0:
            pc = warp.pcs[first_lane(warp.alive)]
            thread = warp.first_thread + first_lane(warp.alive)
        elsewhere = warp.alive & ~lanes_equal(warp.pcs, pc)
        if elsewhere and astray < 0:
            astray = warp.first_thread + first_lane(elsewhere)
            astray_pc = warp.pcs[first_lane(elsewhere)]
    row = m.rows[pc]
    barrier_id, path = row.outputs, row.outputs + 1
    if astray >= 0:
        if astray_pc < pc:
            pc, thread, astray_pc, astray = astray_pc, astray, pc, thread
        report(m, codes.DIFFERENT_BARRIERS, pc, astray_pc, thread, 0).other_thread = astray
        m.block.has_diverged = 1
    elif (
        row.operands[barrier_id] >= 0
        and _disagree(m, pc, thread, barrier_id, codes.DIFFERENT_BARRIER_IDS)
    ) or (row.operands[path] >= 0 and _disagree(m, pc, thread, path, codes.DIFFERENT_PASSES)):
        m.block.has_diverged = 1
    elif exited >= 0 and not m.block.has_diverged:
        # After divergence, those that have left may have passed this barrier ahead of the rest.
        report(m, codes.SKIPPED_BARRIER, pc, 0, exited, 0)


@inline
def on_shuffle(m: Machine, lane: int, packed: int, step: int) -> None:
    """`packed` has 32 less the width, from bit 8 on. `step` is 0 unless another lane is read."""
    pc, thread = m.warp.pcs[lane], m.warp.first_thread + lane
    width = codes.WARP_SIZE - (packed << 32 >> 40)
    if width & (width - 1) or not 0 < width <= codes.WARP_SIZE:
        report(m, codes.BAD_SHUFFLE_WIDTH, pc, 0, thread, 0).detail = width
    elif step >= codes.WARP_SIZE and codes.SHUFFLE_UP <= m.rows[pc].variant <= codes.SHUFFLE_DOWN:
        report(m, codes.BAD_SHUFFLE_STEP, pc, 0, thread, 0).detail = step << 32 >> 32


@rare
def on_omitted_caller(m: Machine, pc: int, lane: int, mask: int) -> None:
    report(m, codes.MASK_OMITS_CALLER, pc, 0, m.warp.first_thread + lane, 0).detail = mask


@rare
def on_absent_lane(m: Machine, lane: int, absent: int, mask: int) -> None:
    """`lane` waits for `absent`, which is itself waiting for something else."""
    warp = m.warp
    found = report(
        m, codes.MASK_NAMES_ABSENT, warp.pcs[lane], warp.pcs[absent], warp.first_thread + lane, 0
    )
    found.other_thread, found.detail = warp.first_thread + absent, mask
