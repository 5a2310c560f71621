"""A *run* is lanes of an access that lie side by side in memory, as their numbers do. A *crowd* is
lanes of a load that have one address.

Each is moved and checked as one vector. They are found from the first lane on, and the lanes that
remain go one by one, so lanes that meet at a cell still do so in order. A row's lanes mostly lie as
they did the last time, and then its runs and crowds stand.
"""

from cuda_pitfalls.simulator.native.marks import apart, inline
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import (
    count_lanes,
    first_lane,
    lane_numbers,
    lanes_like_next,
    store_lanes,
    words_in,
)
from cuda_pitfalls.simulator.state.codes import ALL_LANES
from cuda_pitfalls.simulator.state.records import Access

SHORTEST = 6  # fewer lanes are quicker one by one


@inline
def _before_any(lanes: int, others: int) -> int:
    return lanes & (others & -others) - 1


@inline
def in_step(offsets: I64, lanes: int, step: int) -> int:
    """The first of `lanes`, up to one that is out of step; or 0 if those are few."""
    if count_lanes(lanes) < SHORTEST:
        return 0
    lane, second = first_lane(lanes), first_lane(lanes & lanes - 1)
    start = offsets[lane] - lane * step
    if offsets[second] != start + second * step:
        return 0
    found = _before_any(lanes, lanes & (words_in(offsets) - lane_numbers() * step != start))
    return found if count_lanes(found) >= SHORTEST else 0


@apart
def _find_anew(access: Access, lanes: int, is_load: bool) -> None:
    offsets, left, in_runs, in_crowds, starts = access.offsets, lanes, 0, 0, 0
    while run := in_step(offsets, left, access.width):
        left, in_runs, starts = left & ~run, in_runs | run, starts | run & -run
    while is_load and (crowd := in_step(offsets, left, 0)):
        left, in_crowds, starts = left & ~crowd, in_crowds | crowd, starts | crowd & -crowd
    shape = words_in(offsets)
    if left == 0 and count_lanes(starts) == 1:  # any other lanes are likely to fall in with these
        shape, lanes, starts = lane_numbers() * (access.width if in_runs else 0), ALL_LANES, 1
        in_runs, in_crowds = ALL_LANES if in_runs else 0, ALL_LANES if in_crowds else 0
    store_lanes(access.shape.address, 8, -1, shape)
    access.shaped, access.in_runs, access.in_crowds = lanes, in_runs, in_crowds
    access.starts = starts


@inline
def find(access: Access, lanes: int, is_load: bool) -> None:
    offsets, lane = access.offsets, first_lane(lanes)
    shift = offsets[lane] - access.shape[lane]
    if lanes & (~access.shaped | (words_in(offsets) - words_in(access.shape) != shift)):
        _find_anew(access, lanes, is_load)


@inline
def _first_piece(access: Access, lanes: int) -> int:
    return _before_any(lanes, access.starts & -2 * (lanes & -lanes))


@inline
def first(access: Access, lanes: int) -> int:
    """Those of `lanes` that are in the first run that has any."""
    return _first_piece(access, lanes & access.in_runs)


@inline
def first_crowd(access: Access, lanes: int) -> int:
    return _first_piece(access, lanes & access.in_crowds)


@inline
def like_next(access: Access, lanes: int) -> int:
    """Right for any of `lanes` whose next lane is one of them: whether it has the same address."""
    return lanes_like_next(access.offsets) if lanes & ~access.in_crowds else ~access.starts >> 1


@inline
def first_cell(access: Access, run: int) -> int:
    """The one that the run's lane 0 would have."""
    lane = first_lane(run)
    return (access.offsets[lane] >> access.region.cell_shift) - lane
