"""NVRTC describes no `__shared__` variable declared in a function, so the debug build puts an
unused pointer to its type beside each, on the same line."""

import re

from cuda_pitfalls.compiler.source import without_comments

PREFIX = "pitfalls_type_of_"

_DECLARATION = re.compile(
    r"^[ \t]*#(?:\\\n|[^\n])*|\bextern\b[^;{}]*|(\b__shared__\b[^;{}#]*;)", re.MULTILINE
)
_BRACKETED = re.compile(r"\[[^][]*\]|\([^()]*\)|<[^<>]*>")


def with_type_markers(text: str) -> str:
    pieces, done = [], 0
    for found in _DECLARATION.finditer(without_comments(text)):
        declaration, count = found[1] or "", 1
        while count:
            declaration, count = _BRACKETED.subn(" ", declaration)
        pieces.append(text[done : (done := found.end())])
        pieces += (
            f" [[maybe_unused]] decltype({name})* {PREFIX}{name};"
            for name in re.findall(r"(\w+)\s*[,;]", declaration)
        )
    return "".join([*pieces, text[done:]])
