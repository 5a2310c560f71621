"""Commands that rewrite files of a checkout, or of a lesson."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from cuda_pitfalls import catalog
from cuda_pitfalls.cli import pages
from cuda_pitfalls.course import recordings
from cuda_pitfalls.support import files
from cuda_pitfalls.support.errors import UsageError

# --no-deps: Colab ships all else, and upgrading what it has imported would force a restart.
_FIRST_CELL = """\
import glob, importlib.util, sys  # This cell installs the course, on Colab only.
if "google.colab" in sys.modules and not importlib.util.find_spec("cuda_pitfalls"):
    %pip install -q --no-deps "{{max(glob.glob('cuda_pitfalls-*.whl'), default='{fallback}')}}" \
cuda-pathfinder nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 \
nvidia-cuda-nvcc-cu12 "nvidia-cuda-nvcc<13.6" "nvidia-nvvm<13.6" "nvidia-cuda-crt<13.6" \
"nvidia-cuda-runtime<13.6" "nvidia-cuda-cccl<13.4" nvidia-cuda-profiler-api \
nvidia-curand nvidia-nvtx"""
_BADGES = """\
[![Open on Binder](https://mybinder.org/badge_logo.svg)]\
(https://mybinder.org/v2/gh/{name}/main?labpath=notebooks%2F00_start_here.ipynb)
[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]\
(https://colab.research.google.com/github/{name}/blob/main/notebooks/00_start_here.ipynb)
"""


def _require_checkout(root: Path) -> None:
    if not (root / "pyproject.toml").exists():
        raise UsageError("This command works only in a checkout of the repository.")


def first_cell(repository: str) -> str:
    return _FIRST_CELL.format(
        fallback=f"git+{repository}" if repository else "upload-the-cuda_pitfalls-wheel-first.whl"
    )


def publish(repository: str, root: Path = files.ROOT) -> None:
    _require_checkout(root)
    repository = repository.removesuffix("/").removesuffix(".git")
    if not (found := re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+)", repository)):
        raise UsageError(
            f"The address must look like https://github.com/OWNER/NAME, not {repository!r}."
        )
    _rewrite(root / "pyproject.toml", r'(?m)(?<=^address = ")[^"]*', repository)
    _rewrite(
        root / "README.md",
        r"(?s)(?<=<!-- badges -->\n).*?(?=<!-- /badges -->)",
        _BADGES.format(name=found[1]),
    )
    for path in (root / "notebooks").glob("*.ipynb"):
        notebook = json.loads(path.read_text(encoding="utf-8"))
        first = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
        if "google.colab" in "".join(first["source"]):
            first["source"] = first_cell(repository).splitlines(keepends=True)
            path.write_text(
                json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", encoding="utf-8"
            )


def _rewrite(path: Path, pattern: str, text: str) -> None:
    before = path.read_text(encoding="utf-8")
    path.write_text(re.sub(pattern, lambda _: text, before, count=1), encoding="utf-8")


def write_pages(folder: str | None = None) -> None:
    from cuda_pitfalls.verifying import notebooks  # no other command need wait for Jupyter to load

    if folder is None:
        _require_checkout(files.ROOT)
        for name, text in pages.generate().items():
            (files.ROOT / name).write_text(text, encoding="utf-8")
    for lesson in catalog.every_lesson() if folder is None else [catalog.find_given(folder)]:
        for path in catalog.notebooks_of(lesson):
            if path not in notebooks.handed_out(lesson):
                print(f"Left {path} alone, as the lesson's notebook is {lesson.name}.ipynb.")
            elif kept := notebooks.bring_in_step(path, lesson):
                print(f"{path} now has the starters, and no outputs. The old one is {kept}.")


def record(names: Sequence[str], folder: Path | None) -> None:
    for lesson in [catalog.find_given(name) for name in names]:
        print(f"Recorded {recordings.record(lesson, folder)}", flush=True)
