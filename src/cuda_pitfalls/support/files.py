"""Where the kernels, data and notebooks are: in the package, or beside it in a checkout."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
ROOT = _PACKAGE / "material" if (_PACKAGE / "material").is_dir() else _PACKAGE.parents[1]
KERNELS, DATA, NOTEBOOKS = ROOT / "kernels", ROOT / "data", ROOT / "notebooks"
LESSON = "lesson.py"  # it makes a lesson of its folder
EDITIONS = ".cuda-pitfalls-editions.json"  # in a folder that `copy` made: what it was given


def given_path(path: str | os.PathLike[str]) -> Path:
    """A path that no shell has read. `Path.expanduser` would refuse a file named `~old.cu`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
