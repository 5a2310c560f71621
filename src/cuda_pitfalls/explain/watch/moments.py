"""The moments of a run that matter for a cell or a finding."""

from typing import NamedTuple

import numpy as np

from cuda_pitfalls.device import replay
from cuda_pitfalls.explain import harm, story
from cuda_pitfalls.results.result import Result
from cuda_pitfalls.simulator.naming import Names
from cuda_pitfalls.simulator.state import film
from cuda_pitfalls.work.findings import Finding, Thread
from cuda_pitfalls.work.plan import WARP_SIZE, Array


class Moment(NamedTuple):
    """The last time that the thread was at the line, up to `time`."""

    thread: Thread
    line: int | None
    address: int | None
    time: int

    def matches(self, shots: Array, names: Names) -> Array:
        """The places among `shots` where the thread is at its line; at its address, if any is."""
        lane, own = self.thread.number % WARP_SIZE, np.flatnonzero(_is_in(shots, self.thread))
        pcs = [pc for pc in np.unique(shots["pc"][own]).tolist() if names.op(pc).line == self.line]
        at_line: Array = own[np.isin(shots["pc"][own], pcs)]
        there = shots["addresses"][at_line, lane] == self.address
        there &= shots["kind"][at_line] == film.EVENT
        return at_line[there] if there.any() else at_line

    def among(self, shots: Array, names: Names) -> int | None:
        found = self.matches(shots, names)
        found = found[shots["time"][found] <= self.time]
        return int(found[-1]) if len(found) else None

    def since_barrier(self, events: Array, names: Names) -> int:
        """When the thread first made this access after its last barrier, as a loop makes many."""
        own = events[_is_in(events, self.thread) & (events["time"] <= self.time)]
        time = self.time
        for pc, then in own[["pc", "time"]][::-1].tolist():
            if not names.op(pc).touches_memory:
                break
            time = then if pc == own["pc"][-1] else time
        return time


def _is_in(shots: Array, thread: Thread) -> Array:
    lane = thread.number % WARP_SIZE
    is_in: Array = (shots["first_thread"] == thread.number - lane) & (shots["kind"] <= film.EVENT)
    is_in &= shots["lanes"] >> lane & 1 == 1
    return is_in


class Matter(NamedTuple):
    moments: tuple[Moment, ...] = ()
    is_race: bool = False  # then the first two are its sides


def of_finding(finding: Finding) -> Matter:
    if finding.time is None or not finding.thread:
        return Matter()
    sides = (finding.thread, finding.line), (finding.other_thread, finding.other_line)
    found = tuple(Moment(who, line, finding.address, finding.time) for who, line in sides if who)
    return Matter(found, finding.kind == "race" and len({each.thread for each in found}) == 2)


def of_cell(result: Result, cell: int) -> Matter:
    """The race that made it wrong, or else its writer's first misstep, or else its last write."""
    has_races = any(each.kind == "race" for each in result.findings)
    if has_races and result.wrong.flat[cell] and (found := harm.find(result, cell)):
        events = replay.Events(result.run, np.array([found.first, found.second]))
        return Matter(tuple(_of_step(events.step(row)) for row in events.table), True)
    told = story.tell(result, cell)
    if not told.write:
        return next(filter(any, map(of_finding, result.findings)), Matter())
    missteps = [deed.step for deed in told.deeds if deed.faults][:1]
    return Matter(tuple(dict.fromkeys(map(_of_step, [*missteps, told.write]))))


def _of_step(step: replay.Step) -> Moment:
    return Moment(step.thread, step.line, step.address, step.time)
