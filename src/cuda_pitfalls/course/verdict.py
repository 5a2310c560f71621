"""Whether a text is a true fix. The simulator alone judges, so a GPU never changes the answer."""

from dataclasses import dataclass

from cuda_pitfalls.course import knobs
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.knobs import Setting
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.errors import CannotSimulateError, HostCodeError
from cuda_pitfalls.hardware import T4, Card
from cuda_pitfalls.phrases import counted, sentences
from cuda_pitfalls.results import Finding, Options, ending

# Each seed gives other inputs and another schedule. A fix must not depend on the card either.
_TRIES = [(0, Card()), (1, T4), *((seed, Card()) for seed in range(3, 24, 2))]
_FEWEST_TRIES, _WORK_PER_SETTING, _WORK_PER_LAUNCH = 3, 3_000_000, 50_000
_MOST_NOTES = 3
_PATIENCE = 0.2  # the trials are small, and an endless loop must not keep the learner waiting


@dataclass(frozen=True, repr=False)
class Verdict:
    passed: bool
    reason: str
    knobs: Setting | None = None  # the smallest failing setting that was found
    result: Result | None = None  # of that setting

    @property
    def headline(self) -> str:
        return f"{'Passed' if self.passed else 'Not yet'}. {self.reason}"

    @property
    def finding(self) -> Finding | None:
        """The first at the failing setting."""
        return next(iter(self.result.findings), None) if self.result else None

    def __repr__(self) -> str:
        return f"{self.headline}\n- {self.finding}" if self.finding else self.headline


def judge(exercise: Exercise, version: Version, on_screen: Setting | None = None) -> Verdict:
    runs, notes = 0, dict[str, None]()
    for trial in (*exercise.trials, *filter(None, [on_screen])):
        setting, work = knobs.complete(exercise.knobs, trial), 0
        at = f"With {knobs.spelled(setting)}, on" if setting else "On"
        for tries, (seed, card) in enumerate(_TRIES):
            if tries >= _FEWEST_TRIES and work > _WORK_PER_SETTING:
                break
            where = f"{at} a simulated {card.name}"
            try:
                result = exercise.run(
                    version, setting, Options("simulator", seed, _PATIENCE, card=card)
                )
                complaint = _complaint(exercise, version, result)
            except HostCodeError as error:
                return Verdict(False, f"{where}, this happened. {error}", setting)
            except CannotSimulateError as error:
                return Verdict(False, f"It cannot be checked. {error}", setting)
            if complaint:
                return Verdict(False, f"{where}, {complaint}", setting, result)
            runs += 1
            notes |= dict.fromkeys(result.notes)
            work += result.run.outcome.work + _WORK_PER_LAUNCH * len(result.run.plan.launches)
    tried = f"{runs} simulated runs at {counted(len(exercise.trials), 'setting')}"
    # A note may say that some check was incomplete.
    remarks = (f"Note: {note}" for note in list(notes)[:_MOST_NOTES])
    return Verdict(
        True, sentences(f"Every cell was right and the checks found nothing, in {tried}.", *remarks)
    )


def _complaint(exercise: Exercise, version: Version, result: Result) -> str | None:
    if result.error:
        return f"the launch {ending(result.error)}."
    if result.wrong_count:
        return f"{result.tally()}."
    if result.findings:
        return "the cells are right only by luck."
    used = {buffer for launch in result.run.plan.launches for _, buffer in launch.buffers}
    if not all(part.buffer in used for part in result.parts):
        return "the result was never passed to a kernel."
    return exercise.objection(exercise, version, result) if exercise.objection else None
