"""Where the checks put what they find. Repeats of one fault share a report."""

from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.machine.state import Machine, Report
from cuda_pitfalls.simulator.native.jit import rare


@rare
def report(m: Machine, kind: int, pc: int, other_pc: int, thread: int, address: int) -> Report:
    """Count a fault. Returns the report to add details to: a spare, unless this is its example."""
    tag = address >> codes.REGION_SHIFT
    if address >> codes.SPACE_SHIFT == codes.HEAP:
        tag = codes.HEAP
    spare = m.reports[codes.MAX_REPORTS]
    index = m.report_count - 1
    while index >= 0:
        found = m.reports[index]
        if found.pc == pc and found.kind == kind and found.other_pc == other_pc:
            # Wild pointers have any tag, and must not crowd out other faults.
            if found.tag == tag or index > codes.MAX_REPORTS // 2:
                break
        index -= 1
    if index < 0:
        if m.report_count == codes.MAX_REPORTS:
            return spare
        index = m.report_count
        m.report_count += 1
    found = m.reports[index]
    found.count += 1
    # The lowest thread is the example, so that the schedule changes it as little as possible.
    if found.count > 1 and thread >= found.thread:
        return spare
    found.kind, found.pc, found.other_pc, found.tag = kind, pc, other_pc, tag
    found.thread, found.where = thread, address
    return found
