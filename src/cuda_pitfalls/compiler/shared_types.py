"""NVRTC describes no `__shared__` variable declared in a function, so the debug build puts an
unused pointer to its type beside each, on the same line. It marks arrays too."""

import re

from cuda_pitfalls.compiler.array_markers import with_array_markers
from cuda_pitfalls.compiler.source import without_comments

PREFIX = "pitfalls_type_of_"

_DECLARATION = re.compile(
    r"^[ \t]*#(?:\\\n|[^\n])*|\bextern\b[^;{}]*|(\b__shared__\b[^;{}#]*;)", re.MULTILINE
)
_BRACKETED = re.compile(r"\[[^][]*\]|\([^()]*\)|<[^<>]*>")


def with_type_markers(text: str) -> str:
    for found in reversed(list(_DECLARATION.finditer(without_comments(text)))):
        declaration, count = found[1] or "", 1
        while count:
            declaration, count = _BRACKETED.subn(" ", declaration)
        markers = "".join(
            f" [[maybe_unused]] decltype({name})* {PREFIX}{name};"
            for name in re.findall(r"(\w+)\s*[,;]", declaration)
        )
        text = text[: found.end()] + markers + text[found.end() :]
    return with_array_markers(text)
