"""Marks as a table for a terminal, or for a spreadsheet. A learner's text stays text in both."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cuda_pitfalls.marking.marks import PASSED, RESULTS, Row

HEAD = "submission", "lesson", "exercise", "result", "setting", "reason"
_LONGEST_CELL, _WIDEST_COLUMN = 1000, 60
_HARMLESS = "\n\t\u200c\u200d"  # the last two join and part letters in names
# Where a cell begins, also for a spreadsheet that splits at semicolons.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=[\s\"]*[=+\-@])")


def printable(text: str) -> str:
    """With no control character, by which it could redraw a terminal."""
    return "".join(
        each if each.isprintable() or each in _HARMLESS else ascii(each)[1:-1] for each in text
    )


def _cells(row: Row, root: Path) -> list[str]:
    path, mark, submission = row
    finding = (f"Line {line}: {text}" for _, line, text in mark.findings[:1])
    exercise = (submission.lesson.name, str(submission.number)) if submission else ("", "")
    reason = " ".join([row.note, mark.reason, *finding])
    texts = (str(path.relative_to(root)), *exercise, mark.result, mark.setting, reason)
    lines = (" ".join(each.split()) for each in texts)
    return [printable(each[:_LONGEST_CELL] + "…" * (len(each) > _LONGEST_CELL)) for each in lines]


def as_text(rows: Sequence[Row], root: Path) -> str:
    """Each is named by its path from `root`."""
    lines = [list(HEAD), *(_cells(each, root) for each in rows)]
    for line, row in zip(lines[1:], rows, strict=True):
        line[-1] = row.note if row.mark.result == PASSED else line[-1]
    widths = [min(max(map(len, each)), _WIDEST_COLUMN) for each in zip(*lines, strict=True)]
    counts = Counter(each.mark.result for each in rows)
    summary = ", ".join(f"{counts[each]:,} {each}" for each in RESULTS if counts[each])
    table = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join([*table, "", f"{summary}."])


def write_csv(rows: Sequence[Row], root: Path, path: Path) -> None:
    # Excel takes a file for UTF-8 only if it begins with the mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEAD)
        writer.writerows([_FORMULA.sub("'", each) for each in _cells(row, root)] for row in rows)
