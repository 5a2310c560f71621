"""Each row has an `Access` of its own, which still holds what was worked out for it last time."""

from cuda_pitfalls.simulator.native.marks import inline
from cuda_pitfalls.simulator.state.codes import ROWS_REMEMBERED
from cuda_pitfalls.simulator.state.records import Access, Machine


@inline
def of_row(m: Machine, pc: int) -> Access:
    """Rows that lie far apart share one."""
    return m.accesses[pc % ROWS_REMEMBERED]


@inline
def begin(m: Machine, pc: int, width: int) -> Access:
    """Make the row's the one in hand, with nothing remembered."""
    access = m.access = of_row(m, pc)
    access.pc, access.width = pc, width
    access.addresses, access.offsets, access.changes = m.addresses, m.offsets, m.differences
    access.aimed_in = access.shaped = access.in_runs = access.in_crowds = 0
    return access
