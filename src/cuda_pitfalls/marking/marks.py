"""A submission is one learner's text for one exercise. A mark is what became of it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls.course.exercise import Exercise
from cuda_pitfalls.course.lesson import Lesson

RESULTS = PASSED, FAILED, NOT_STARTED, NOT_MARKED = "passed", "failed", "not started", "not marked"
_COMMENT = re.compile(r"(?m)//.*|^#(?: .*)?$")


class Submission(NamedTuple):
    path: Path  # an absolute one
    lesson: Lesson
    number: int  # of the exercise, from 1
    text: str
    headers: Sequence[Path] = ()  # the learner's own
    renamed: Sequence[tuple[str, Path]] = ()  # more of those, each with the name that it had
    note: str = ""  # on what was judged, where that is not plain

    @property
    def exercise(self) -> Exercise:
        return self.lesson.exercises[self.number - 1]

    @property
    def own_files(self) -> list[Path]:
        return [*self.headers, *(path for _, path in self.renamed)]

    @property
    def is_cell(self) -> bool:
        return self.path.suffix.lower() == ".ipynb"

    @property
    def is_python(self) -> bool:
        return self.path.suffix.lower() == ".py"

    @property
    def is_untouched(self) -> bool:
        """A cell that still holds the starter, or holds no code."""
        if not self.is_cell:
            return False
        is_empty = not _COMMENT.sub("", self.text).strip()
        return is_empty or self.text.split() == self.exercise.starter.text.split()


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

    @property
    def note(self) -> str:
        return self.submission.note if self.submission else ""
