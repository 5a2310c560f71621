"""Where the kernels, data and notebooks are: in the package, or beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
ROOT = _PACKAGE / "material" if (_PACKAGE / "material").is_dir() else _PACKAGE.parents[1]
KERNELS, DATA, NOTEBOOKS = ROOT / "kernels", ROOT / "data", ROOT / "notebooks"
