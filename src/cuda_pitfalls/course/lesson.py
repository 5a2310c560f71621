"""What a lesson's file holds, besides its exercises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cuda_pitfalls.course.exercise import Exercise
from cuda_pitfalls.course.knobs import Setting
from cuda_pitfalls.explain.diagram import Diagram
from cuda_pitfalls.work.findings import Kind


class Option(NamedTuple):
    text: str
    answer: str
    is_right: bool = False


class Question(NamedTuple):
    text: str
    options: Sequence[Option]


@dataclass(frozen=True, eq=False, kw_only=True)
class Lesson:
    name: str
    number: int
    part: str
    title: str
    minutes: int
    objective: str
    symptoms: Sequence[str]  # what a programmer sees, for the index by symptom
    concept: Diagram
    question: Question
    exercise: Exercise
    failing: Setting  # where the starter shows its fault best
    hints: tuple[str, str, str]  # the symptom, the line, the fix
    reason: str  # why the solution is right
    others: Sequence[tuple[Exercise, str]]  # to debug unaided, each with its solution's reason
    explains: Sequence[Kind] = ()  # the kinds of finding that link to this lesson
    tool: str = "memcheck"  # the compute-sanitizer tool to try, with its options; or "ncu"
    timed: Exercise | None = None  # in a lesson on speed: the exercise at a size worth timing

    @property
    def exercises(self) -> list[Exercise]:
        return [self.exercise, *(other for other, _ in self.others)]
