"""Gives a learner their own notebooks, warms the caches, and opens JupyterLab."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cuda_pitfalls import cache, progress
from cuda_pitfalls.course import catalog, files
from cuda_pitfalls.errors import SetupError
from cuda_pitfalls.results import Options

# Which edition of each notebook a folder was given. Running a notebook changes its file, so the
# file itself cannot tell.
_EDITIONS = ".cuda-pitfalls-editions.json"


def copy_notebooks(folder: Path) -> None:
    """Never over a file that is there."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder.samefile(files.NOTEBOOKS):
        return
    editions: dict[str, str] = {}
    with contextlib.suppress(OSError, ValueError, TypeError):
        editions = dict(json.loads((folder / _EDITIONS).read_text(encoding="utf-8")))
    copied = 0
    for original in sorted(files.NOTEBOOKS.iterdir()):
        if original.suffix not in (".ipynb", ".md"):
            continue
        content = original.read_bytes()
        try:
            with (folder / original.name).open("xb") as copy:
                copy.write(content)
        except FileExistsError:
            if editions.get(original.name) != cache.digest(content):
                print(
                    f"There is a newer version of {original.name}. Yours is untouched; rename it to"
                    " get the new one."
                )
        else:
            editions[original.name], copied = cache.digest(content), copied + 1
    if copied:
        (folder / _EDITIONS).write_text(json.dumps(editions, indent=1), encoding="utf-8")
        print(f"Copied {copied} files to {folder}.")


def warm() -> None:
    import matplotlib.font_manager  # noqa: F401  (its first import lists the fonts)

    with progress.line() as show:
        for lesson in catalog.every_lesson():
            show(f"Preparing {lesson.name}")
            for exercise in (lesson.exercise, *(other for other, _ in lesson.others)):
                for name in ("broken", "fixed"):
                    exercise.run(exercise.version(name), {}, Options("simulator"))


def open_lab(folder: Path, jupyter_options: Sequence[str]) -> None:
    """With Jupyter's own defaults: on loopback only, and with a token."""
    copy_notebooks(folder)
    try:
        warm()
    except SetupError as error:
        print(f"{error} The notebooks will open, but no kernel can run.", file=sys.stderr)
    os.chdir(folder)
    # Jupyter refuses to run as root unless told, and a container often has no other user.
    as_root = ["--allow-root"] * (os.geteuid() == 0)
    start = ["--LabApp.default_url=/lab/tree/00_start_here.ipynb"]
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    sys.stdout.flush()
    os.execv(
        sys.executable,
        [sys.executable, "-P", "-m", "jupyterlab", *start, *as_root, *jupyter_options],
    )
