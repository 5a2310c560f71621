"""Gives a learner their own notebooks, warms the caches, and opens JupyterLab."""

import contextlib
import itertools
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cuda_pitfalls import catalog
from cuda_pitfalls.support import cache, files, progress, subprocesses
from cuda_pitfalls.support.errors import SetupError, UsageError
from cuda_pitfalls.support.phrases import counted
from cuda_pitfalls.work.card import T4, Card
from cuda_pitfalls.work.outcome import Options

# Which edition of each notebook a folder was given. Running a notebook changes its file, so the
# file itself cannot tell.
_EDITIONS = ".cuda-pitfalls-editions.json"


def copy_notebooks(folder: Path) -> None:
    """Never over a file that is there."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Name a folder for the notebooks.")
    folder.mkdir(parents=True, exist_ok=True)
    if folder.samefile(files.NOTEBOOKS):
        return
    editions: dict[str, str] = {}
    with contextlib.suppress(OSError, ValueError, TypeError):
        editions = dict(json.loads((folder / _EDITIONS).read_text(encoding="utf-8")))
    known, copied = dict(editions), 0
    for original in sorted(files.NOTEBOOKS.iterdir()):
        if original.suffix not in (".ipynb", ".md"):
            continue
        content, copy = original.read_bytes(), folder / original.name
        copied += (is_new := _create(copy, content))
        if is_new or (copy.is_file() and copy.read_bytes() == content):
            editions[copy.name] = cache.digest(content)
        elif editions.get(copy.name) != cache.digest(content):
            advice = "Yours is untouched; rename it to get the new one."
            print(f"There is a newer version of {copy.name}. {advice}")
    if editions != known:
        (folder / _EDITIONS).write_text(json.dumps(editions, indent=1), encoding="utf-8")
    if copied:
        print(f"Copied {counted(copied, 'file')} to {folder}.")


def _create(path: Path, content: bytes) -> bool:
    """False if the file exists. Half a file would pass for the learner's own, so none is left."""
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()
        raise
    return True


def warm() -> None:
    lessons = catalog.every_lesson()
    with progress.line() as show:
        for number, lesson in enumerate(lessons, 1):
            show(f"Preparing the lessons: {number} of {len(lessons)}")
            for exercise, name, card in itertools.product(
                lesson.exercises, ("broken", "fixed"), (Card(), T4)
            ):
                result = exercise.run(exercise.version(name), {}, Options("simulator", card=card))
                for module in result.run.plan.modules:
                    module.cubin(card.architecture)  # a larger launch needs its register counts


def open_lab(folder: Path, jupyter_options: Sequence[str]) -> None:
    """With Jupyter's own defaults: on loopback only, and with a token."""
    copy_notebooks(folder)
    try:
        warm()
    except SetupError as error:
        print(f"{error} The notebooks will open, but no kernel can run.", file=sys.stderr)
    os.chdir(folder)
    # Jupyter refuses to run as root unless told, and a container often has no other user.
    as_root = ["--allow-root"] if os.geteuid() == 0 else []
    start = ["--LabApp.default_url=/lab/tree/00_start_here.ipynb"]
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    sys.stdout.flush()
    os.execv(
        sys.executable, [*subprocesses.command("jupyterlab"), *start, *as_root, *jupyter_options]
    )
