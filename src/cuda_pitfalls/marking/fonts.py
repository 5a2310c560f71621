"""Lets host code import `matplotlib.pyplot`, whose first search for fonts needs a thread."""

import copy
import functools
import tempfile
from pathlib import Path


@functools.cache
def cache_file() -> tuple[str, bytes]:
    """Its name and content. It lists only Matplotlib's own fonts, as a guest can read no others."""
    from matplotlib import font_manager, get_data_path  # no kernel exercise need wait for it

    fonts = copy.copy(font_manager.fontManager)
    fonts.ttflist = [each for each in fonts.ttflist if each.fname.startswith(get_data_path())]
    fonts.afmlist = [each for each in fonts.afmlist if each.fname.startswith(get_data_path())]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"fontlist-v{vars(type(fonts))['__version__']}.json")
        font_manager.json_dump(fonts, path)
        return path.name, path.read_bytes()
