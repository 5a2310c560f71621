"""All that a `lesson.py` imports from this package. docs/lessons.md describes it."""

from cuda_pitfalls.course import pictures
from cuda_pitfalls.course.check import rules
from cuda_pitfalls.course.dice import Dice
from cuda_pitfalls.course.exercise import Attempt, Exercise, Problem, Rule
from cuda_pitfalls.course.knobs import Setting, choice, size, slider
from cuda_pitfalls.course.lesson import Lesson, Option, Question
from cuda_pitfalls.explain.diagram import Diagram
from cuda_pitfalls.results.result import AnyOrder
from cuda_pitfalls.support.errors import EndlessHostCodeError, HostCodeError
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.findings import Kind
from cuda_pitfalls.work.plan import Array

__all__ = [
    "AnyOrder",
    "Array",
    "Attempt",
    "Card",
    "Diagram",
    "Dice",
    "EndlessHostCodeError",
    "Exercise",
    "HostCodeError",
    "Kind",
    "Lesson",
    "Option",
    "Problem",
    "Question",
    "Rule",
    "Setting",
    "choice",
    "pictures",
    "rules",
    "size",
    "slider",
]
