"""Finds a notebook's `%%fix` cells, and the exercise of each, by reading. It runs nothing."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls.compiler import source
from cuda_pitfalls.support import cells
from cuda_pitfalls.support.errors import UsageError

MAX_BYTES = 64 * 2**20
_MOST_CELLS, _LONGEST_LINE = 2000, 500
_LAB = re.compile(
    r"""(?:(?:\w+\.)?lesson\(\s*(?:name\s*=\s*)?r?["'](?P<lesson>[^"']*)["'][^()]*\)|(?P<lab>\w+))"""
    r"(?P<part>\.second|\.others\[(?P<index>-?\d{1,3})\])?\s*(?:[#;].*)?"
)
_ASSIGNMENT = re.compile(r"\s*(\w+)\s*=\s*(.*)")


class Place(NamedTuple):
    lesson: str | None  # as the notebook spells it; None if it does not tell
    other: int | None = None  # an index into the lesson's other exercises


class FixCell(NamedTuple):
    lab: str  # what follows `%%fix`
    place: Place | None
    text: str  # as the lab is given it
    number: int  # among the code cells, from 0


def code_cells(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"It is larger than the limit of {MAX_BYTES >> 20} MiB.")
        found = json.loads(path.read_bytes())["cells"]
        code = ["".join(each["source"]) for each in found if each["cell_type"] == "code"]
    except OSError as error:
        raise UsageError(f"It cannot be read: {error.strerror}.") from None
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"It is not a notebook, or a damaged one: {error}.") from None
    except (TypeError, KeyError, RecursionError):
        raise UsageError("It is not a notebook: it has no list of cells.") from None
    if len(code) > _MOST_CELLS or sum(map(len, code)) > source.MAX_BYTES:
        raise UsageError(
            f"It has more code than the limit of {_MOST_CELLS:,} cells and"
            f" {source.MAX_BYTES >> 20} MiB."
        )
    return code


def fix_cells(path: Path) -> Iterator[FixCell]:
    return among(code_cells(path))


def among(code: list[str]) -> Iterator[FixCell]:
    labs, found = {"lab": Place(None)}, list[FixCell]()
    for number, text in enumerate(code):
        lines = cells.magic_first(re.sub(r"\r\n?", "\n", text).splitlines(keepends=True))
        if lines and lines[0].split()[:1] == ["%%fix"]:
            lab = lines[0].strip().removeprefix("%%fix").strip()[:_LONGEST_LINE] or "lab"
            found.append(FixCell(lab, _place(lab, labs), "".join(["\n", *lines[1:]]), number))
            continue
        for line in lines:
            assigned = _ASSIGNMENT.match(line[:_LONGEST_LINE])
            if assigned and (place := _place(assigned[2], labs)):
                labs[assigned[1]] = place
    for each in found:  # a cell may have been moved above the one that opens its lab
        is_known = each.place and each.place.lesson
        yield each if is_known else each._replace(place=_place(each.lab, labs))


def _place(expression: str, labs: dict[str, Place]) -> Place | None:
    if not (found := _LAB.fullmatch(expression)):
        return None
    place = labs.get(found["lab"]) if found["lab"] else Place(found["lesson"])
    return place._replace(other=int(found["index"] or 0)) if place and found["part"] else place
