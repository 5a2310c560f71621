"""All threads of a block must wait at the same barrier, and a warp's mask must fit its callers."""

from cuda_pitfalls.checks.reports import report
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.machine.state import Machine
from cuda_pitfalls.simulator.native.jit import native, rare
from cuda_pitfalls.simulator.native.primitives import first_lane, lanes_equal


@native
def on_barrier(m: Machine) -> None:
    """Every thread of the block now waits at a barrier, or has exited."""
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
    if astray >= 0:
        if astray_pc < pc:
            pc, thread, astray_pc, astray = astray_pc, astray, pc, thread
        report(m, codes.DIFFERENT_BARRIERS, pc, astray_pc, thread, 0).other_thread = astray
    elif exited >= 0:
        report(m, codes.SKIPPED_BARRIER, pc, 0, exited, 0)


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
