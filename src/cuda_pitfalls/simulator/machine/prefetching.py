"""Hints for the CPU's caches, in large arrays. They change nothing but the time."""

from cuda_pitfalls.simulator.checks import history
from cuda_pitfalls.simulator.native.marks import apart
from cuda_pitfalls.simulator.native.pointers import CACHE_LINE
from cuda_pitfalls.simulator.native.primitives import first_lane, prefetch
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import Block, Machine, Row

CACHED_BYTES = 1 << 18  # roughly, for an array and its history
_RUNS_AHEAD, _SCATTERED_FROM = 2, 1 << 20


@apart
def after_run(m: Machine, at: int, width: int) -> None:
    """Guess where the row will go next: as far on again, and in the next block to have a turn."""
    access, plane = m.access, m.access.set_plane
    further, access.last_place = at + _RUNS_AHEAD * (at - access.last_place), at
    following = Block(m.resident[m.cursor + 1 if m.cursor + 1 < m.resident_count else 0])
    in_next_block = at + (following.first_thread - m.block.first_thread) * width
    for line in range(0, WARP_SIZE * width, CACHE_LINE):
        prefetch(further + line)
        prefetch(in_next_block + line)
        if plane:
            prefetch(further + line + plane)
            prefetch(in_next_block + line + plane)


@apart
def for_scattered(m: Machine, row: Row, lanes: int) -> None:
    """Each lane will miss the caches. They take less time if all are on their way at once."""
    access = m.access
    if access.region.size < _SCATTERED_FROM:
        return
    if access.region.tracked >> row.access & 1:
        history.prefetch_latest(m, row.access, lanes)
    while lanes:
        at = access.base + access.offsets[first_lane(lanes)]
        lanes &= lanes - 1
        prefetch(at)
        prefetch(at + access.set_plane)
