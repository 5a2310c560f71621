"""The lessons: each file here defines one `LESSON`."""

import functools
import importlib
import pkgutil
from pathlib import Path

from cuda_pitfalls.course.lesson import Lesson
from cuda_pitfalls.support.errors import UsageError


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def find(name: str) -> Lesson:
    if name not in names():
        known = ", ".join(lesson.name for lesson in every_lesson())
        raise UsageError(f"There is no lesson named {name!r}. The lessons are: {known}.")
    found: Lesson = importlib.import_module(f"{__name__}.{name}").LESSON
    return found


def every_lesson() -> list[Lesson]:
    return sorted(map(find, names()), key=lambda lesson: lesson.number)


def notebook_name(lesson: Lesson) -> str:
    return f"{lesson.number:02}_{lesson.name}.ipynb"


@functools.cache
def lessons_by_finding(but: Path) -> dict[str, tuple[str, str]]:
    """By kind of finding, the title and notebook of the lesson on it, other than `but`'s."""
    others = (each for each in every_lesson() if not but.is_relative_to(each.exercise.folder))
    return {kind: (each.title, notebook_name(each)) for each in others for kind in each.explains}
