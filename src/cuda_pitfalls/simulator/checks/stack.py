"""Recursion must fit the stack that CUDA gives a thread, with the frames that a GPU would use."""

from cuda_pitfalls.simulator.checks.reports import ranked_report, report
from cuda_pitfalls.simulator.native.marks import rare
from cuda_pitfalls.simulator.native.primitives import first_lane
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine


@rare
def on_growth(m: Machine, pc: int, lanes: int) -> None:
    """The row's offset is the size of a frame, and is negative when its function returns."""
    in_use, frame = m.warp.cuda_stack, m.rows[pc].offset
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        in_use[lane] += frame
        needed, thread = m.kernel_frame + in_use[lane], m.warp.first_thread + lane
        if frame > 0 and needed > m.cuda_stack_bytes:
            report(m, codes.PAST_CUDA_STACK, pc, 0, thread, 0).detail = needed
            m.status = codes.ILLEGAL_ADDRESS
        elif frame > 0 and needed > m.cuda_stack_bytes * 3 // 4:
            ranked_report(m, codes.NEAR_CUDA_STACK, 0, 0, thread, 0, needed)
