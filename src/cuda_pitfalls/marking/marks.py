"""A submission is one learner's text for one exercise. A mark is what became of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls.course.exercise import Exercise
from cuda_pitfalls.course.lesson import Lesson

RESULTS = PASSED, FAILED, NOT_STARTED, NOT_MARKED = "passed", "failed", "not started", "not marked"


class Submission(NamedTuple):
    path: Path  # an absolute one
    lesson: Lesson
    number: int  # of the exercise, from 1
    text: str
    headers: Sequence[Path] = ()  # the learner's own

    @property
    def exercise(self) -> Exercise:
        return self.lesson.exercises[self.number - 1]

    @property
    def is_cell(self) -> bool:
        return self.path.suffix.lower() == ".ipynb"

    @property
    def is_python(self) -> bool:
        return self.path.suffix.lower() == ".py"

    @property
    def is_untouched(self) -> bool:
        """A cell that still holds the starter."""
        return self.is_cell and self.text.split() == self.exercise.starter.text.split()


class Mark(NamedTuple):
    result: str
    reason: str = ""
    setting: str = ""  # at which it fails
    findings: Sequence[tuple[str, int, str]] = ()  # each with its file and line
    refusal: str = ""  # if it cannot even be run: why, with files and lines


class Row(NamedTuple):
    path: Path
    mark: Mark
    submission: Submission | None = None
