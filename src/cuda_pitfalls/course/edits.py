"""An attempt that is written as an edit of another file, as `diff -u` writes one.

Line numbers are not read, so an edit outlives changes to other parts of that file.
"""

import itertools
from pathlib import Path

from cuda_pitfalls.compiler.source import read_text
from cuda_pitfalls.course import mistakes

SUFFIX = ".diff"


def applied(path: Path, folder: Path) -> tuple[Path, str]:
    """The file in `folder` that it edits, and that one's text afterwards."""
    first, *rest = read_text(path).rstrip().split("\n")
    mark, name, *_ = *first.split(), "", ""
    base = folder / Path(name).name
    if mark != "---" or not base.is_file():
        raise mistakes.at(path, 1, "It must name the file that it edits, as `--- broken.cu` does.")
    lines = read_text(base).split("\n")
    bare, changes = [each.rstrip() for each in lines], dict[int, tuple[int, list[str]]]()
    numbered = [each for each in enumerate(rest, 2) if not each[1].startswith(("+++ ", "\\"))]
    for is_gap, group in itertools.groupby(numbered, lambda each: each[1].startswith("@@")):
        if is_gap:
            continue
        hunk = list(group)
        for number, line in hunk:
            if line[:1] not in " +-":
                raise mistakes.at(path, number, "A line must begin with -, +, a space, or @@.")
        old = [line[1:].rstrip() for _, line in hunk if line[:1] != "+"]
        starts = [at for at in range(len(bare)) if bare[at : at + len(old)] == old]
        if len(starts) != 1 or starts[0] < max((end for end, _ in changes.values()), default=0):
            how = "are not in" if not starts else "do not tell one later place in"
            raise mistakes.at(path, hunk[0][0], f"The lines from here on {how} {base.name}.")
        changes[starts[0]] = starts[0] + len(old), [line[1:] for _, line in hunk if line[:1] != "-"]
    for start, (end, new) in reversed(changes.items()):
        lines[start:end] = new
    return base, "\n".join(lines)
