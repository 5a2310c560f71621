"""One version of an exercise, run at every setting of a grid, or many times at one."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cuda_pitfalls.course import knobs
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.knobs import Setting
from cuda_pitfalls.device import traffic
from cuda_pitfalls.results.result import LUCKY, RIGHT, WRONG
from cuda_pitfalls.work.outcome import SIMULATOR, Options


class Tally(NamedTuple):
    setting: Setting
    device: str
    runs: int
    wrong_runs: int
    findings: int
    error: str | None
    cost: float | None = None  # in a lesson on speed: per request, of the costliest line
    is_wasteful: bool = False
    is_shared: bool = False  # whether that cost is in passes, not sectors

    @property
    def state(self) -> str:
        return WRONG if self.wrong_runs else LUCKY if self.findings or self.is_wasteful else RIGHT


def settings(exercise: Exercise) -> list[Setting]:
    """The first knob changes fastest."""
    names = list(exercise.sweep)[::-1]
    grid = itertools.product(*(exercise.sweep[name] for name in names))
    return [dict(reversed(list(zip(names, values, strict=True)))) for values in grid]


def repeat(
    exercise: Exercise, version: Version, setting: Setting, options: Options, runs: int
) -> Iterator[Tally]:
    """The tally after each run. An error ends it early: that would only happen again."""
    whole = knobs.complete(exercise.knobs, {}) | setting
    first = exercise.run_at(version, whole, options)
    tally = Tally(
        setting, first.device, 1, int(first.wrong_count > 0), len(first.findings), first.error
    )
    if exercise.counts_traffic and not first.error and (lines := first.traffic):
        worst = traffic.most_wasteful(lines)
        tally = tally._replace(
            cost=worst.cost / worst.requests,
            is_wasteful=worst.cost > worst.least,
            is_shared=worst.is_shared,
        )
    yield tally
    options = replace(
        first.run.options, on="simulator" if first.device == SIMULATOR else "gpu", is_checked=False
    )
    while tally.runs < runs and not tally.error:
        result = exercise.run_at(version, whole, replace(options, seed=options.seed + tally.runs))
        tally = tally._replace(
            runs=tally.runs + 1,
            wrong_runs=tally.wrong_runs + bool(result.wrong_count),
            error=result.error,
        )
        yield tally
