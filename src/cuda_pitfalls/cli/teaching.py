"""`cuda-pitfalls new` and `verify`, for whoever writes a lesson."""

import shlex
import shutil
import textwrap
from pathlib import Path

from cuda_pitfalls import catalog
from cuda_pitfalls.support import files
from cuda_pitfalls.support.errors import UsageError

TEMPLATE = files.DATA / "new_lesson"
_INDENT = " " * 8


def new(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists. Name a new folder, or an empty one.")
    if folder.name in catalog.names():
        raise UsageError(f"The course has a lesson named {folder.name}. Choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    for each in sorted(TEMPLATE.rglob("*")):
        if each.is_file() and "__pycache__" not in each.parts:
            name = each.relative_to(TEMPLATE)
            if each.suffix == ".ipynb":
                name = Path(f"{folder.resolve().name}.ipynb")
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(each, folder / name)  # not its mode: an installation may be read-only
    print(f"Wrote a lesson. Edit it, and then run: cuda-pitfalls verify {shlex.quote(str(folder))}")


def verify(folder: str) -> int:
    from cuda_pitfalls.verifying import proofs  # no other command need wait for Jupyter to load

    lesson, is_sound = catalog.find_given(folder), True
    for claim, holds, remark, _ in proofs.verify(lesson):
        print(f"{'ok' if holds else 'FAILED':<{len(_INDENT)}}{claim}", flush=True)
        if remark:
            print(textwrap.indent(remark, _INDENT + "  "), flush=True)
        is_sound &= holds
    unrun = "" if catalog.notebooks_of(lesson) else " It has no notebook."
    print(f"{lesson.name} is sound.{unrun}" if is_sound else f"{lesson.name} is not sound yet.")
    return int(not is_sound)
