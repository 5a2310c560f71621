"""The course's lessons, which are the folders in `kernels/`, and how to find anyone else's."""

import functools
import os
from pathlib import Path

from cuda_pitfalls.compiler.source import is_file
from cuda_pitfalls.course import loading
from cuda_pitfalls.course.lesson import Lesson
from cuda_pitfalls.support import files
from cuda_pitfalls.support.errors import UsageError


def names() -> list[str]:
    return sorted(each.name for each in files.KERNELS.iterdir() if _is_of_the_course(each.name))


def _is_of_the_course(name: str) -> bool:
    return name.isidentifier() and is_file(files.KERNELS / name / files.LESSON)


def find(name: str | os.PathLike[str]) -> Lesson:
    """By a name of the course's, or else by its folder. This runs the lesson's Python."""
    return loading.load(folder_of(name))


def folder_of(name: str | os.PathLike[str]) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise UsageError(f"A lesson is given by its name or its folder, not {name!r:.60}.")
    is_ours = isinstance(name, str) and _is_of_the_course(name)
    path = files.KERNELS / name if is_ours else files.given_path(name)
    if is_file(path / files.LESSON):
        return path.resolve()
    if path.name == files.LESSON and is_file(path):
        return path.parent.resolve()
    known = ", ".join(lesson.name for lesson in every_lesson())
    raise UsageError(
        f"There is no lesson named {str(name)!r}, and no file {path.absolute() / files.LESSON}."
        f" The lessons are: {known}."
    )


def find_given(word: str) -> Lesson:
    """On a command line, a lesson's folder comes before the course's lesson of that name."""
    return find(Path(word) if is_file(Path(word, files.LESSON)) else word)


def every_lesson() -> list[Lesson]:
    found = (loading.load((files.KERNELS / name).resolve()) for name in names())
    return sorted(found, key=lambda lesson: lesson.number)


def notebook_name(lesson: Lesson) -> str:
    return f"{lesson.number:02}_{lesson.name}.ipynb"


def notebooks_of(lesson: Lesson) -> list[Path]:
    """The course keeps its own together, in their order."""
    if lesson.is_of_the_course:
        return sorted(files.NOTEBOOKS.glob(notebook_name(lesson)))
    return sorted(lesson.folder.glob("*.ipynb"))


@functools.cache
def lessons_by_finding(but: Path) -> dict[str, tuple[str, str]]:
    """By kind of finding, the title and notebook of the lesson on it, other than `but`'s."""
    others = (each for each in every_lesson() if not but.is_relative_to(each.folder))
    return {kind: (each.title, notebook_name(each)) for each in others for kind in each.explains}
