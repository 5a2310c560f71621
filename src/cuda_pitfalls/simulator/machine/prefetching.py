"""Hints for the CPU's caches, in large arrays. They change nothing but the time."""

from cuda_pitfalls.simulator.checks import history
from cuda_pitfalls.simulator.native.marks import apart, inline
from cuda_pitfalls.simulator.native.pointers import CACHE_LINE
from cuda_pitfalls.simulator.native.primitives import (
    count_lanes,
    first_lane,
    lanes_within,
    prefetch,
)
from cuda_pitfalls.simulator.state import codes, runs
from cuda_pitfalls.simulator.state.records import Block, Machine, Row

CACHED_BYTES = 1 << 18  # roughly, for an array and its history
_SCATTERED_FROM = 1 << 20


@inline
def _next_step(m: Machine) -> int:
    """How far on the row will be: for this warp if it moves evenly, or else in the next block."""
    access, warp, place = m.access, m.warp, m.access.pc % codes.PLACES_REMEMBERED
    offset = access.offsets[first_lane(access.lanes)]
    step, last_step = offset - warp.last_places[place], warp.last_steps[place]
    warp.last_places[place], warp.last_steps[place] = offset, step
    if step == last_step:
        return step
    following = Block(m.resident[m.cursor + 1 if m.cursor + 1 < m.resident_count else 0])
    return (following.first_thread - m.block.first_thread) * access.width if access.in_runs else 0


@apart
def for_next_time(m: Machine, row: Row, lanes: int) -> None:
    access, step = m.access, _next_step(m)
    while lanes and abs(step) >= CACHE_LINE:
        run, offset = runs.first(access, lanes), access.offsets[first_lane(lanes)]
        lanes &= ~(run or lanes_within(access.offsets, offset - CACHE_LINE + 1, 2 * CACHE_LINE))
        if access.region.tracked >> row.access & 1:
            history.prefetch_ahead(m, row.access, offset + step, step)
        at = access.base + offset + step
        for line in range(at & -CACHE_LINE, at + count_lanes(run or 1) * access.width, CACHE_LINE):
            prefetch(line)
            if access.set_plane:
                prefetch(line + access.set_plane)


@apart
def for_scattered(m: Machine, row: Row, lanes: int) -> None:
    """Each lane will miss the caches. They take less time if all are on their way at once."""
    access = m.access
    if access.region.size < _SCATTERED_FROM:
        return
    while lanes:
        at = access.base + access.offsets[first_lane(lanes)]
        lanes &= lanes - 1
        prefetch(at)
        if access.set_plane:
            prefetch(at + access.set_plane)
    if access.region.tracked >> row.access & 1:
        history.prefetch_latest(m, row.access, access.lanes)
