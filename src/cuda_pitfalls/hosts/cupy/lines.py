"""The learner's Python: the calls in it, and the lines of a kernel that it holds as a string."""

import contextlib
import linecache
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cuda_pitfalls.compiler.source import is_file
from cuda_pitfalls.hosts.cupy.api.link import Site
from cuda_pitfalls.work.calls import Place

_LONGEST_QUOTED = 40
_SHORTEST_TELLING = 8  # characters; a shorter line of a kernel could be anywhere
_MOST_TRIED = 50  # places for one line


@dataclass(eq=False)
class PythonCall:
    """It is named by its own text."""

    name: str
    place: Place | None
    target: str = ""
    callers: tuple[Place, ...] = ()

    def argument(self, position: int) -> str:
        """What C would have as the first, `&x`, is here the variable that is assigned."""
        return "" if position else self.target


class Texts:
    """A `file` is "" for the script, and else a name that says which other text it is."""

    def __init__(self, folder: Path, name: str, known: Mapping[str, tuple[str, str]]) -> None:
        """`name` is the script's. `known` gives the file and the text for some paths."""
        self.folder, self.name = folder, name
        self._files = {path: file for path, (file, _) in known.items()}
        self.lines = {file: text.split("\n") for file, text in known.values()}
        self._calls: dict[Site | None, PythonCall] = {None: PythonCall("CuPy", None)}

    def text_at(self, file: str, line: int) -> str:
        return "".join(self.lines.get(file, [])[line - 1 : line])

    def file_at(self, path: str, name: str = "") -> str:
        """`name` is for one that is a notebook's cell."""
        if path not in self._files:
            is_named = name and not is_file(Path(path))
            file = self._files[path] = name if is_named else self._name_for(path)
            linecache.checkcache(path)
            self.lines[file] = "".join(linecache.getlines(path)).split("\n")
        return self._files[path]

    def call_at(self, site: Site | None) -> PythonCall:
        if site and site not in self._calls:
            file, (first, last, start, end) = self.file_at(site.path), site.span
            text = self.text_at(file, first or 0).encode()[start : end if first == last else None]
            name = _quoted(text.decode(errors="replace"), first == last)
            self._calls[site] = PythonCall(name, Place(file, first) if first else None, site.target)
        return self._calls[site]

    def _name_for(self, path: str) -> str:
        if not is_file(Path(path)):
            name = "another cell" if linecache.getlines(path) else path
        elif Path(path).is_relative_to(self.folder):
            name = os.path.relpath(path, self.folder)
        else:
            name = Path(path).name
        return f"{name} ({len(self.lines)})" if name in self.lines else name

    def placed(self, code: str, near: Place | None) -> tuple[str, str]:
        """The file that holds `code`, and `code` with that file's line numbers."""
        wanted = code.split("\n")
        beside = (path for pattern in ("*.cu*", "*/*.cu*") for path in self.folder.glob(pattern))
        same = (path for path in beside if code != self._whole("") and _holds(path, code))
        name = next((os.path.relpath(path, self.folder) for path in same), "")
        for file in (
            () if name else dict.fromkeys([near.file if near else "", *self._files.values()])
        ):
            limit = near.line if near and near.file == file else 0
            if numbers := _line_numbers(wanted, self.lines.get(file, []), limit):
                return file, _renumbered(wanted, numbers)
        name = name or f"kernel source {len(self.lines) - len(self._files) + 1}"
        self.lines[name] = wanted
        return name, code

    def _whole(self, file: str) -> str:
        return "\n".join(self.lines[file])


def _holds(path: Path, code: str) -> bool:
    with contextlib.suppress(OSError):
        return path.stat().st_size < 4 * len(code) and path.read_text(errors="replace") == code
    return False


def _quoted(text: str, is_whole: bool) -> str:
    if not is_whole or len(text) > _LONGEST_QUOTED:
        text = re.sub(r"(?<=\w)\(.*", "(…)", text)
    text = text if len(text) <= _LONGEST_QUOTED else f"{text[:_LONGEST_QUOTED]}…"
    return f"`{text}`" if text.strip() else "CuPy"


def _line_numbers(wanted: list[str], lines: list[str], near: int) -> list[int]:
    """Empty if too few are found. One that was filled in, or built, follows the one before."""
    bare = [each.strip() for each in wanted]

    def is_at(index: int, number: int) -> bool:
        return index < len(bare) and 0 < number <= len(lines) and bare[index] in lines[number - 1]

    def merit(index: int, number: int) -> tuple[int, bool, int]:
        run = sum(is_at(index + more, number + more) for more in range(-min(index, 20), 20))
        return run, number <= near, -abs(number - near)

    shifts: dict[int, int] = {}
    shift, telling = None, [n for n, each in enumerate(bare) if len(each) >= _SHORTEST_TELLING]
    for index in telling:
        if shift is None or not is_at(index, index + shift):
            found = [number for number in range(1, len(lines) + 1) if is_at(index, number)]
            if not found:
                continue
            shift = max(found[:_MOST_TRIED], key=lambda number: merit(index, number)) - index
        shifts[index] = shift
    if 2 * len(shifts) < len(telling) or not shifts:
        return []
    shift = shifts[min(shifts)]
    return [max(index + (shift := shifts.get(index, shift)), 1) for index in range(len(bare))]


def _renumbered(wanted: list[str], numbers: list[int]) -> str:
    lines, following = list[str](), 1
    for text, number in zip(wanted, numbers, strict=True):
        if not (lines and lines[-1].endswith("\\")):
            lines += [""] * (number - following) if number >= following else [f"#line {number}"]
            following = number
        lines.append(text)
        following += 1
    return "\n".join(lines)
