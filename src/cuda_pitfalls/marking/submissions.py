"""Finds the submissions in files and folders, and the exercise that each is for."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from cuda_pitfalls import catalog
from cuda_pitfalls.compiler.module import load_module
from cuda_pitfalls.compiler.source import INCLUDE, clean, is_file, read_text
from cuda_pitfalls.course.exercise import Exercise
from cuda_pitfalls.course.lesson import Lesson
from cuda_pitfalls.marking import fix_cells
from cuda_pitfalls.marking.fix_cells import FixCell
from cuda_pitfalls.marking.marks import NOT_MARKED, Mark, Row, Submission
from cuda_pitfalls.support import files
from cuda_pitfalls.support.errors import PitfallsError, UsageError
from cuda_pitfalls.support.phrases import counted

SUFFIXES = ".ipynb", ".cu", ".py"
_ARCHIVES = ".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"
_HEADERS, _MOST_HEADERS = (".h", ".hpp", ".cuh"), 50
_LEFT_BY_TOOLS = ".", "__MACOSX", "__pycache__"


class Choice(NamedTuple):
    """What the marker asked for."""

    lesson: Lesson | None = None
    number: int | None = None

    @classmethod
    def of(cls, name: str | None, number: int | None, marked: Sequence[Path]) -> "Choice":
        if name is not None:
            above = catalog.folder_of(name).parents
            if name not in _names() and any(each.resolve() in above for each in marked):
                raise UsageError(
                    f"{name} lies among the submissions, where a learner could have put it. A"
                    " lesson's Python runs with your rights, so keep your own copy elsewhere."
                )
        lesson = None if name is None else catalog.find(name)
        if number is not None and not lesson:
            raise UsageError("An exercise is one of a lesson's. Name that with --lesson.")
        if lesson and number is not None and not 1 <= number <= len(lesson.exercises):
            has = counted(len(lesson.exercises), "exercise")
            raise UsageError(f"{lesson.name} has {has}, so there is no exercise {number}.")
        return cls(lesson, number)


class _OtherLessonError(UsageError):
    """The file is sound, and holds nothing that was asked for."""


def gather(paths: Sequence[Path], choice: Choice) -> list[Submission | Row]:
    """A row for whatever cannot be marked, so that no learner goes missing from the table."""
    found: dict[Path, list[Submission | Row]] = {}
    for given in paths:
        if not given.exists():
            raise UsageError(f"Cannot read {given}: No such file or directory.")
        given = Path(os.path.abspath(given))  # noqa: PTH100
        groups = _by_learner(given) if given.is_dir() else {given: [given]}
        for owner, own in groups.items():
            found |= _of_one_learner(owner, own, choice, given.is_dir())
    if not found:
        raise UsageError("There is nothing to mark: no notebook, .cu or .py file was found.")
    return [each for entries in found.values() for each in entries]


def is_own_folder(folder: Path) -> bool:
    """Whether the course's notebooks lie in it under their own names, and nobody else's."""
    names = {path.name for path in folder.glob("*.ipynb")}
    course = names & {path.name for path in files.NOTEBOOKS.iterdir()}
    return (folder / files.EDITIONS).exists() or 2 * len(course) > len(names)


def _by_learner(folder: Path) -> dict[Path, list[Path]]:
    """A learning platform gives each learner a file, or a folder."""
    if is_own_folder(folder):
        return {folder: list(_files_in(folder))}
    groups = {each: list(_files_in(each)) for each in _entries(folder)}
    return {owner: own for owner, own in groups.items() if own or owner.is_dir()}


def _entries(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if not each.name.startswith(_LEFT_BY_TOOLS))


def _files_in(top: Path) -> Iterator[Path]:
    waiting = [top]
    while waiting:
        path = waiting.pop()
        try:
            if path.is_dir() and not path.is_symlink():
                waiting += reversed(_entries(path))
            elif path.suffix.lower() in (*SUFFIXES, *_ARCHIVES):
                yield path
        except OSError:
            yield path


def _of_one_learner(
    owner: Path, own: list[Path], choice: Choice, is_handed_in: bool
) -> dict[Path, list[Submission | Row]]:
    found, others = dict[Path, list[Submission | Row]](), dict[Path, list[Submission | Row]]()
    for path in own:
        try:
            if is_handed_in and os.path.islink(path):  # noqa: PTH114
                raise UsageError("It is a link, which could lead to anyone's file.")
            if is_handed_in and _was_handed_out(path, choice.lesson):
                raise _OtherLessonError("It is a file of the lesson, and no answer.")
            found[path] = in_file(path, choice)
        except PitfallsError as error:
            is_other = isinstance(error, _OtherLessonError)
            (others if is_other else found)[path] = [_unmarked(path, str(error))]
    return found or others or {owner: [_unmarked(owner, "It holds no notebook, .cu or .py file.")]}


def _was_handed_out(path: Path, lesson: Lesson | None) -> bool:
    """A learner may hand in the lesson's whole folder, with their notebook in it."""
    copy = next((each for each in path.parents[:2] if is_file(each / files.LESSON)), None)
    if not (copy and lesson) or path.stem == "fixed":
        return False
    original = lesson.folder / path.relative_to(copy)
    is_source = path.suffix != ".ipynb" and is_file(original) and is_file(path)
    return path.name == files.LESSON or (is_source and read_text(path) == read_text(original))


def _unmarked(path: Path, reason: str) -> Row:
    return Row(path, Mark(NOT_MARKED, reason))


def in_file(path: Path, choice: Choice) -> list[Submission | Row]:
    """At least one."""
    if path.suffix.lower() in _ARCHIVES:
        raise UsageError("It is an archive. Unpack it first.")
    if not is_file(path):
        raise UsageError("It is not a file that can be read.")
    if path.suffix.lower() == ".ipynb":
        return _in_notebook(path, choice)
    text = clean(read_text(path), path.name)
    lesson = choice.lesson or _lesson_named_in(path)
    found = Submission(path, lesson, choice.number or _number_for(text, lesson), text)
    if found.is_python and not found.exercise.is_about_host_code:
        raise UsageError("This exercise's fault is in the kernel, so it takes a .cu file.")
    if found.exercise.is_about_host_code and not found.is_python and "__global__" not in text:
        raise UsageError(
            "This lesson's fault is in host code, which it takes as Python. Start from"
            f" {found.exercise.folder / 'broken.py'}."
        )
    return [found if found.is_python else found._replace(headers=_own_headers(found))]


def _in_notebook(path: Path, choice: Choice) -> list[Submission | Row]:
    """Of several cells for one exercise, the last that was edited."""
    chosen: dict[Exercise, Submission] = {}
    problems: dict[str, None] = {}
    for cell in _likeliest(list(fix_cells.fix_cells(path)), choice.lesson):
        try:
            found = _submission(path, cell, choice)
        except UsageError as error:
            problems[str(error)] = None
            continue
        if found and not (found.is_untouched and found.exercise in chosen):
            chosen[found.exercise] = found
    if not chosen and not problems:
        whose = f" for {choice.lesson.name}" if choice.lesson else ""
        raise _OtherLessonError(f"It has no %%fix cell{whose}.")
    rows = [_unmarked(path, each) for each in list(problems)[:5]]
    return [*sorted(chosen.values(), key=lambda each: (each.lesson.name, each.number)), *rows]


def _likeliest(cells: list[FixCell], lesson: Lesson | None) -> list[FixCell]:
    """Any path may be the lesson's, as folders get renamed; but not beside one with its name."""
    names = [PureWindowsPath((each.place and each.place.lesson) or "").name for each in cells]
    if not lesson or lesson.name not in names:
        return cells
    return [each for each, name in zip(cells, names, strict=True) if name in (lesson.name, "")]


def _submission(path: Path, cell: FixCell, choice: Choice) -> Submission | None:
    """A notebook may only name a lesson. To open a folder that it chose would run its code."""
    if not cell.place:
        raise UsageError(f"No cell tells which exercise `%%fix {cell.lab:.60}` is for.")
    name, other = cell.place
    if name in _names() and not (choice.lesson and choice.lesson.name == name):
        if choice.lesson:
            return None
        lesson = catalog.find(str(name))
    elif choice.lesson or name is None:
        lesson = choice.lesson or _lesson_named_in(path)
    else:
        raise UsageError(f"Its lesson, {name!r:.60}, is not the course's. Name it with --lesson.")
    try:
        number = 1 if other is None else range(2, len(lesson.exercises) + 1)[other]
    except IndexError:
        raise UsageError(f"{lesson.name} has no exercise for `%%fix {cell.lab:.60}`.") from None
    return Submission(path, lesson, number, cell.text) if choice.number in (None, number) else None


_names = functools.cache(catalog.names)


def _lesson_named_in(path: Path) -> Lesson:
    for part in (path.stem, path.parent.name):
        spelled = re.sub(r"[ -]", "_", part.lower())
        if named := [each for each in _names() if each in spelled]:
            return catalog.find(max(named, key=len))
    raise UsageError("Its name does not tell its lesson. Name that with --lesson.")


def _number_for(text: str, lesson: Lesson) -> int:
    """The first exercise whose kernel it names; or the first of all, as a kernel may be renamed."""
    words = set(re.findall(r"(\w+)\s*[(,]", re.sub(r"\w{200,}|\s{200,}", " ", text)))
    for number, exercise in enumerate(lesson.exercises, 1):
        if any(each.name in words for each in load_module(exercise.starter.cuda).kernels):
            return number
    return 1


def _own_headers(submission: Submission) -> list[Path]:
    """Those that it includes from its own folder or below, and that are no lesson's."""
    root, found = submission.path.parent.resolve(), dict[Path, None]()
    lessons = files.KERNELS.resolve(), submission.lesson.exercise.folder.resolve()
    taught = [each for each in lessons if not root.is_relative_to(each)]
    waiting = [(root, submission.text)]
    while waiting and len(found) < _MOST_HEADERS:
        folder, text = waiting.pop()
        for path in _included(text, dict.fromkeys((folder, root))):
            is_own = path.is_relative_to(root) and not any(map(path.is_relative_to, taught))
            if is_own and path.suffix.lower() in _HEADERS and path not in found:
                found[path] = None
                waiting.append((path.parent, read_text(path)))
    return list(found)


def _included(text: str, folders: Iterable[Path]) -> Iterator[Path]:
    names = dict.fromkeys(each[2].replace("\\", "/") for each in INCLUDE.finditer(text))
    for name in list(names)[:_MOST_HEADERS]:
        paths = (each / name for each in folders if not Path(name).is_absolute())
        yield from (each.resolve() for each in paths if is_file(each))
