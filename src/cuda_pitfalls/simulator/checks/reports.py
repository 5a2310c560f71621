"""Where the checks put what they find. Repeats of one fault share a report."""

from cuda_pitfalls.simulator.native.marks import rare
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Machine, Report


@rare
def ranked_report(
    m: Machine, kind: int, pc: int, other_pc: int, thread: int, address: int, rank: int
) -> Report:
    """Count a fault. Returns the report to add details to: a spare, unless this is its example.

    The example is the lowest thread of the highest rank, which the schedule seldom changes.
    """
    tag = address >> codes.REGION_SHIFT
    if address >> codes.SPACE_SHIFT == codes.HEAP:
        tag = codes.HEAP
    spare = m.last_report = m.reports[codes.MAX_REPORTS]
    index = m.report_count - 1
    while index >= 0:
        found = m.reports[index]
        # Wild pointers have any tag, and must not crowd out other faults.
        is_same_place = found.tag == tag or index > codes.MAX_REPORTS // 2
        if found.pc == pc and found.kind == kind and found.other_pc == other_pc and is_same_place:
            break
        index -= 1
    m.toil += 6 + (m.report_count - index) // 2
    if index < 0:
        if m.report_count == codes.MAX_REPORTS:
            return spare
        index = m.report_count
        m.report_count += 1
        m.reports[index].count = 0
    found = m.last_report = m.reports[index]
    found.count += 1
    if found.count > 1 and (rank < found.rank or (rank == found.rank and thread >= found.thread)):
        return spare
    found.kind, found.pc, found.other_pc, found.tag = kind, pc, other_pc, tag
    found.thread, found.where, found.rank, found.time = thread, address, rank, m.work
    return found


@rare
def report(m: Machine, kind: int, pc: int, other_pc: int, thread: int, address: int) -> Report:
    return ranked_report(m, kind, pc, other_pc, thread, address, 0)
