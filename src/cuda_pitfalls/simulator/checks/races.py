"""Two accesses that conflict, and that nothing orders, are a race, whatever this run computed."""

from cuda_pitfalls.simulator.checks import conflicts, judging, recording, strides
from cuda_pitfalls.simulator.checks.history import drop_list, floor_of, history_of
from cuda_pitfalls.simulator.checks.ordering import IN_GRID
from cuda_pitfalls.simulator.checks.reports import ranked_report
from cuda_pitfalls.simulator.checks.trace import note_race
from cuda_pitfalls.simulator.native.marks import apart, inline, native, rare
from cuda_pitfalls.simulator.native.primitives import first_lane, lanes_equal, ones
from cuda_pitfalls.simulator.state import codes, runs
from cuda_pitfalls.simulator.state.records import Copy, History, Machine

_TOP_RANK = 2 * IN_GRID + 2


@rare
def _drop_lists(m: Machine, history: History, lanes: int, part: int) -> None:
    while lanes:
        offset = m.access.offsets[first_lane(lanes)]
        drop_list(m, history, (offset >> m.access.region.cell_shift) + part)
        lanes &= lanes - 1


@native
def _changed_lanes(m: Machine, lanes: int, part: int) -> int:
    access = m.access
    cell_bytes = 1 << access.region.cell_shift
    changed = lanes & ~lanes_equal(access.changes, 0)
    lanes = changed if cell_bytes < access.width else 0
    while lanes:
        lane = first_lane(lanes)
        lanes &= lanes - 1
        if not access.changes[lane] >> 8 * cell_bytes * part & ones(cell_bytes):
            changed &= ~(1 << lane)
    return changed


@inline
def _on_part(m: Machine, access_class: int, lanes: int, part: int) -> None:
    """Of each lane's cells, the one with this number."""
    access, region = m.access, m.access.region
    is_store = access_class == codes.WRITE or access_class == codes.FLAG_WRITE
    changed = _changed_lanes(m, lanes, part) if is_store else 0
    spacing = strides.spacing_of(m, lanes, part)
    classes = region.tracked & m.rivals[access_class]
    while classes:
        earlier = first_lane(classes)
        classes &= classes - 1
        history = history_of(m, earlier)
        if history.newest >= floor_of(m):
            rule = m.conflicts[access_class * codes.ACCESS_CLASSES + earlier]
            contested = changed if rule == conflicts.UNLESS_SAME_VALUE else lanes
            cleared = strides.cleared(m, history, spacing, part) if spacing else 0
            if suspects := judging.suspects_of(m, history, contested & ~cleared, part):
                judging.check(m, earlier, rule, contested, suspects, part)
            if access_class == codes.WRITE and region.keeps_all and history.newest_other:
                _drop_lists(m, history, changed, part)  # this write now stands for them
    if spacing:
        lanes &= ~strides.record(m, history_of(m, access_class), spacing, part)
    if not (region.keeps_all or m.conflicts[access_class * (codes.ACCESS_CLASSES + 1)]):
        if lanes & ~access.in_runs:  # of neighbours that share a cell, two are witnesses enough
            repeats = runs.like_next(access, lanes) & lanes >> 1
            lanes &= ~(repeats & repeats >> 1)
        if access.space == codes.SHARED and not m.syncs_warps:
            recording.record_in_shared(m, access_class, lanes, part)
            return
    recording.record(m, access_class, lanes, changed, part)


@apart
def on_access(m: Machine, access_class: int, lanes: int) -> None:
    region = m.access.region
    if m.trace.excused_now >> m.access.space & 1:
        return
    if not (lanes and region.tracked >> access_class & 1):
        return
    if access_class == codes.READ and region.only_read_in == m.launch + 1:
        return
    if m.access.width == 1 << region.cell_shift:
        _on_part(m, access_class, lanes, 0)
    else:
        _on_parts(m, access_class, lanes)


@apart
def _on_parts(m: Machine, access_class: int, lanes: int) -> None:
    access = m.access
    in_runs, in_crowds = access.in_runs, access.in_crowds
    access.in_runs = access.in_crowds = 0  # as a lane has more than one cell
    for part in range(max(access.width >> access.region.cell_shift, 1)):
        _on_part(m, access_class, lanes, part)
    access.in_runs, access.in_crowds = in_runs, in_crowds


@rare
def on_landing(m: Machine) -> None:
    """A copy was checked as a write when it began. It now counts as one that is made here."""
    region = m.access.region
    for part in range(max(m.access.width >> region.cell_shift, 1) if region.tracked else 0):
        recording.record(m, codes.WRITE, m.access.lanes, 0, part)


@rare
def on_copy_in_flight(m: Machine, lane: int, copy: Copy) -> None:
    """`lane` touches what a copy is bound for. No barrier orders that, even in one thread."""
    thread, address = m.warp.first_thread + lane, m.access.addresses[lane]
    found = ranked_report(m, codes.COPY_IN_FLIGHT, m.access.pc, copy.pc, thread, address, _TOP_RANK)
    found.other_thread = copy.thread
    note_race(m, thread, copy.pc, copy.thread, address)
