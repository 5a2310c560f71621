"""Whether a text is a true fix. The simulator alone judges, so a GPU never changes the answer."""

from dataclasses import dataclass

from cuda_pitfalls.course import knobs
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.knobs import Setting
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.errors import CannotSimulateError, HostCodeError
from cuda_pitfalls.hardware import Card
from cuda_pitfalls.results import Options

_SMALL_CARD = Card("T4", 40, 1024, 16, 64 * 1024, 0)
# Each seed gives other inputs and another schedule. A fix must not depend on the card either.
_TRIES = [(0, Card()), (1, _SMALL_CARD), *((seed, Card()) for seed in range(3, 24, 2))]
_FEWEST_TRIES, _WORK_PER_SETTING, _WORK_PER_LAUNCH = 3, 3_000_000, 50_000
_PATIENCE = 0.2  # the trials are small, and an endless loop must not keep the learner waiting


@dataclass(frozen=True, repr=False)
class Verdict:
    passed: bool
    reason: str
    knobs: Setting | None = None  # the smallest failing setting that was found
    result: Result | None = None  # of that setting

    def __repr__(self) -> str:
        return f"{'Passed' if self.passed else 'Not yet'}. {self.reason}"


def judge(exercise: Exercise, version: Version) -> Verdict:
    runs = 0
    for trial in exercise.trials:
        setting = knobs.complete(exercise.knobs, trial)
        at = f"With {knobs.spelled(setting)}, " if setting else ""
        work = 0
        for tries, (seed, card) in enumerate(_TRIES):
            if tries >= _FEWEST_TRIES and work > _WORK_PER_SETTING:
                break
            try:
                result = exercise.run(
                    version, setting, Options("simulator", seed, _PATIENCE, card=card)
                )
            except HostCodeError as error:
                return Verdict(False, f"{at}this happened. {error}", setting)
            except CannotSimulateError as error:
                return Verdict(False, f"It cannot be checked. {error}", setting)
            if complaint := _complaint(exercise, version, result):
                return Verdict(
                    False, f"{at}on a simulated {card.name}, {complaint}", setting, result
                )
            runs += 1
            work += result.run.outcome.work + _WORK_PER_LAUNCH * len(result.run.plan.launches)
    count = len(exercise.trials)
    return Verdict(
        True,
        f"Every cell was right and the checks found nothing, in {runs} simulated runs "
        f"at {count} setting{'s' * (count != 1)}.",
    )


def _complaint(exercise: Exercise, version: Version, result: Result) -> str | None:
    found = f" {result.findings[0]}" if result.findings else ""
    if result.error:
        return f"the launch ends with {result.error}.{found}"
    if result.wrong_count:
        return f"{result.tally()}.{found}"
    if found:
        return f"the cells are right only by luck.{found}"
    launches = result.run.plan.launches
    used = {
        launch.buffer_named(each.name) for launch in launches for each in launch.kernel.parameters
    }
    if not used.issuperset(result.buffers):
        return "the result was never passed to a kernel."
    return exercise.objection(exercise, version, result) if exercise.objection else None
