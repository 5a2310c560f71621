"""`cuda-pitfalls mark`, for a class; and `check`, with messages that editors can jump to."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cuda_pitfalls.marking import judging, submissions, table
from cuda_pitfalls.marking.marks import NOT_MARKED, NOT_STARTED, PASSED, Mark, Row, Submission
from cuda_pitfalls.marking.submissions import Choice
from cuda_pitfalls.support import progress
from cuda_pitfalls.support.errors import UsageError
from cuda_pitfalls.support.phrases import sentences

_BAR_WIDTH = 30


def mark(paths: Sequence[Path], choice: Choice, csv: Path | None, is_trusted: bool) -> None:
    if csv and (csv.is_dir() or csv.suffix.lower() in submissions.SUFFIXES):
        raise UsageError(f"--csv takes the name of a table to write, and {csv} is none.")
    if csv and not os.access(csv if csv.exists() else csv.parent, os.W_OK):
        raise UsageError(f"{csv} cannot be written. Is its folder there?")
    found = submissions.gather(paths, choice)
    rows = _marked([each for each in found if not _is_table(each.path, csv)], is_trusted)
    given = [Path(os.path.abspath(each)) for each in paths]  # noqa: PTH100
    root = Path(os.path.commonpath([each if each.is_dir() else each.parent for each in given]))
    if csv:
        table.write_csv(rows, root, csv)
    print(table.as_text(rows, root))
    if given == [root] and submissions.is_own_folder(root) and not choice.lesson:
        print(table.printable(_next_step(rows, root)))


def _is_table(path: Path, csv: Path | None) -> bool:
    """That of an earlier marking may lie among the submissions."""
    return csv is not None and os.path.realpath(path) == os.path.realpath(csv)


def _next_step(rows: Sequence[Row], folder: Path) -> str:
    """A lesson is done when its first exercise passes. Its others are for practice."""
    firsts = [(row.submission, row.mark) for row in rows if row.submission]
    firsts = [(each, mark) for each, mark in firsts if each.number == 1]
    done = {each.lesson for each, mark in firsts if mark.result == PASSED}
    left = [each for each, _ in firsts if each.lesson not in done]
    if not left:
        return "Every lesson in this folder is done." if done else ""
    first = min(left, key=lambda each: each.lesson.number)
    return f"Next: {first.lesson.name}, in {first.path.relative_to(folder)}."


def check(path: Path, choice: Choice, is_trusted: bool) -> int:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. `cuda-pitfalls mark` takes those.")
    rows = _marked(submissions.gather([path], choice), is_trusted)
    for _, (result, reason, _, findings, refusal), submission in rows:
        if submission and (len(rows) > 1 or submission.number != (choice.number or 1)):
            print(f"{submission.lesson.name}, exercise {submission.number}:")
        if refusal or result == NOT_MARKED:
            print(table.printable(refusal or f"{path}: {reason}"), file=sys.stderr)
            continue
        for file, line, text in findings:
            print(table.printable(f"{file}:{line}: {text}"))
        opening = {PASSED: "Passed.", NOT_STARTED: "Not started."}.get(result, "Not yet.")
        print(table.printable(sentences(opening, submission.note if submission else "", reason)))
    if any(row.mark.refusal or row.mark.result == NOT_MARKED for row in rows):
        return 2
    return 0 if {row.mark.result for row in rows} - {NOT_STARTED} == {PASSED} else 1


def _marked(found: Sequence[Submission | Row], is_trusted: bool) -> list[Row]:
    rows = [
        each if isinstance(each, Row) else Row(each.path, Mark(NOT_STARTED), each) for each in found
    ]
    edited = {
        at: each
        for at, each in enumerate(found)
        if isinstance(each, Submission) and not each.is_untouched
    }
    places = list(edited)
    with progress.line() as show:
        for done, (number, mark) in enumerate(judging.marks([*edited.values()], is_trusted), 1):
            rows[places[number]] = rows[places[number]]._replace(mark=mark)
            if done < len(places):
                bar = "#" * (_BAR_WIDTH * done // len(places))
                show(f"Marking [{bar:.<{_BAR_WIDTH}}] {done:,} of {len(places):,}")
    return rows
