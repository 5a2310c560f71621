"""When the warps on the two sides of a finding ran, in the order that the simulator ran them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuda_pitfalls.plan import Array
from cuda_pitfalls.results import Finding, Run, Thread
from cuda_pitfalls.simulator import tracing
from cuda_pitfalls.simulator.machine import codes

KINDS = ("race", "barrier-divergence", "deadlock")
_MOST_WARPS, _CONTEXT = 8, 60


class Track(NamedTuple):
    label: str
    accesses: Array
    barriers: Array


class Mark(NamedTuple):
    track: int
    time: int
    text: str


@dataclass(frozen=True)
class Timeline:
    caption: str
    tracks: list[Track]
    marks: list[Mark]
    length: int


def of(run: Run, finding: Finding) -> Timeline:
    assert finding.thread is not None
    sides = [
        (finding.thread, finding.line),
        (finding.other_thread or finding.thread, finding.other_line),
    ]
    events = tracing.by_blocks(run, sides[0][0], sides[1][0], finding.address, per_warp=True)
    names, table = tracing.names_in(run, finding.thread.launch), events.table
    table = table[table["launch"] == finding.thread.launch]
    involved = [thread.number // codes.WARP_SIZE for thread, _ in sides]
    present = np.unique(table["thread"] // codes.WARP_SIZE).tolist()
    warps = sorted(
        sorted({*present, *involved}, key=lambda warp: min(abs(warp - each) for each in involved))[
            :_MOST_WARPS
        ]
    )
    table = table[
        np.isin(table["thread"] // codes.WARP_SIZE, warps) & (table["kind"] != codes.EXIT_EVENT)
    ]
    lines = np.array([op.place.line if op.place else 0 for op in names.program.code.ops])[
        table["pc"]
    ]

    def moments(thread: Thread, line: int | None, kinds: tuple[int, ...]) -> Array:
        is_it = (
            (table["thread"] // codes.WARP_SIZE == thread.number // codes.WARP_SIZE)
            & (lines == line)
            & np.isin(table["kind"], kinds)
        )
        return np.flatnonzero(
            is_it & (table["where"] == finding.address) if finding.address else is_it
        )

    reads, writes = (codes.READ_EVENT,), (codes.WRITE_EVENT, codes.ATOMIC_EVENT)
    anything = (*reads, *writes, codes.BARRIER_EVENT)
    first = moments(*sides[0], reads) if finding.kind == "race" else np.empty(0, int)
    first = first if len(first) else moments(*sides[0], anything)
    second = moments(*sides[1], writes if finding.kind == "race" else anything)
    chosen = _closest(first, second, table["kind"] == codes.BARRIER_EVENT)
    start = max(min(chosen, default=0) - _CONTEXT, 0)
    end = min(max(chosen, default=0) + _CONTEXT, len(table))
    marks = []
    for time, (thread, line) in zip(chosen, sides, strict=False):
        step = events.step(table[time])
        verb = {
            codes.READ_EVENT: "reads",
            codes.WRITE_EVENT: "writes",
            codes.ATOMIC_EVENT: "updates",
        }.get(step.kind)
        what = f"{verb} {step.cell}".replace("`", "") if verb else "waits"
        marks.append(
            Mark(
                warps.index(thread.number // codes.WARP_SIZE),
                time - start,
                f"{str(thread).partition(' of ')[0]} {what}, line {line}",
            )
        )
    shown, tracks = table[start:end], []
    for warp in warps:
        own, is_barrier = (
            shown["thread"] // codes.WARP_SIZE == warp,
            shown["kind"] == codes.BARRIER_EVENT,
        )
        block = str(names.thread(warp * codes.WARP_SIZE)).partition(" of ")[2]
        number = warp % -(-names.launch.threads_per_block // codes.WARP_SIZE)
        tracks.append(
            Track(
                f"{block}, warp {number}",
                np.flatnonzero(own & ~is_barrier),
                np.flatnonzero(own & is_barrier),
            )
        )
    caption = (
        "One order in which these warps can run: this run's, on the simulator. Time goes to the"
        " right."
    )
    return Timeline(caption, tracks, marks, max(end - start, 1))


def _closest(first: Array, second: Array, is_barrier: Array) -> list[int]:
    """One moment from each, with as few barriers between them as can be."""
    if not (len(first) and len(second)):
        return [int(each) for each in first[:1]]
    first, second, passed = first[:512, None], second[None, :512], np.cumsum(is_barrier)
    distance = abs(passed[first] - passed[second]) * len(passed) + abs(first - second)
    row, column = np.unravel_index(distance.argmin(), distance.shape)
    return [int(first[row, 0]), int(second[0, column])]
