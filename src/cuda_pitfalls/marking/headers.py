"""The headers that a submitted `.cu` file may include: the learner's own, and the starter's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cuda_pitfalls.compiler.source import INCLUDE, Source, clean, is_file, read_text
from cuda_pitfalls.marking.marks import Submission
from cuda_pitfalls.support import files

# Canvas puts a class into one folder, and numbers a file that is handed in again.
CANVAS_NAME = re.compile(r"(?P<who>[\w-]*?[^\W\d]_\d+_)\d+_(?P<stem>.+?)(?:-\d+)?(?P<suffix>\.\w+)")
_SUFFIXES, _MOST = (".h", ".hpp", ".cuh"), 50


def with_own(submission: Submission) -> Submission:
    return submission._replace(headers=_own(submission), renamed=_renamed(submission.path))


def source_of(submission: Submission) -> Source:
    """What does not lie beside it under its name is taken from `renamed`, or from the starter."""
    path = submission.path
    source = Source.from_text(submission.text, path.name, path.parent)
    spare = dict(submission.exercise.starter.cuda.headers)
    spare |= {name: clean(read_text(each), each.name) for name, each in submission.renamed}
    found, waiting = dict(source.headers), source.texts
    while waiting:
        for name in _names_in(waiting.pop()):
            if name in spare and name not in found:
                found[name] = spare[name]
                waiting.append(spare[name])
    return replace(source, headers=tuple(found.items()))


def _renamed(path: Path) -> list[tuple[str, Path]]:
    if not (own := CANVAS_NAME.fullmatch(path.name)):
        return []
    beside = (each for each in sorted(path.parent.glob(f"{own['who']}*")) if not each.is_symlink())
    return [
        (name["stem"] + name["suffix"], each)
        for each in beside
        if (name := CANVAS_NAME.fullmatch(each.name))
        and name["who"] == own["who"]
        and each.suffix.lower() in _SUFFIXES
        and is_file(each)
    ][:_MOST]


def _own(submission: Submission) -> list[Path]:
    """Those that it includes from its own folder or below, and that are no lesson's."""
    root, found = submission.path.parent.resolve(), dict[Path, None]()
    lessons = files.KERNELS.resolve(), submission.lesson.exercise.folder.resolve()
    taught = [each for each in lessons if not root.is_relative_to(each)]
    waiting = [(root, submission.text)]
    while waiting and len(found) < _MOST:
        folder, text = waiting.pop()
        for path in _included(text, dict.fromkeys((folder, root))):
            is_own = path.is_relative_to(root) and not any(map(path.is_relative_to, taught))
            if is_own and path.suffix.lower() in _SUFFIXES and path not in found:
                found[path] = None
                waiting.append((path.parent, read_text(path)))
    return list(found)


def _included(text: str, folders: Iterable[Path]) -> Iterator[Path]:
    for name in _names_in(text):
        paths = (each / name for each in folders if not Path(name).is_absolute())
        yield from (each.resolve() for each in paths if is_file(each))


def _names_in(text: str) -> list[str]:
    names = dict.fromkeys(each[2].replace("\\", "/") for each in INCLUDE.finditer(text))
    return list(names)[:_MOST]
