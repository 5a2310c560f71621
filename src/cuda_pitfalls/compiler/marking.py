"""Puts the debug build's markers into a source, or into what the preprocessor made of one."""

import re
from collections.abc import Callable

from cuda_pitfalls.compiler.array_markers import with_array_markers
from cuda_pitfalls.compiler.shared_types import with_type_markers

# Each says from which line of which file the text after it comes.
_LINE_NOTE = re.compile(r'\n(?=# \d+ ")')
_SPACES = ("host", "device", "global", "shared")
_SEAM = "\n#seam\n"


def with_markers(text: str) -> str:
    return with_array_markers(with_type_markers(text))


def preprocessed_with_markers(text: str, is_own: Callable[[str], bool]) -> str:
    """Only in the pieces that come from a path that `is_own`."""
    pieces = _LINE_NOTE.split(text)
    chosen = [n for n, piece in enumerate(pieces) if is_own(_path_of(piece))]
    own = _SEAM.join(pieces[n] for n in chosen)
    for space in _SPACES:
        own = own.replace(f"__attribute__(({space}))", f"__{space}__")
    own = with_array_markers(with_type_markers(own), has_host_code=True)
    for n, piece in zip(chosen, own.split(_SEAM), strict=True):
        pieces[n] = piece
    macros = (f"#define __{space}__ __attribute__(({space}))" for space in _SPACES)
    return "\n".join([*macros, *pieces])


def _path_of(piece: str) -> str:
    return piece[piece.index('"') + 1 : piece.rindex('"', 0, (piece + "\n").index("\n"))]
