"""CUDA source as tokens, with its brackets paired. Each macro's body is a text of its own."""

import re
from collections.abc import Iterator

from cuda_pitfalls.compiler.source import blank, without_comments

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)(?:\([^)]*\))?")
_TOKEN = re.compile(r"\.?\d[\w.']*|\w+|->|::|\.\.\.|[^\s\\]")
# Words that an expression may follow.
_KEYWORDS = {
    *("return", "else", "do", "case", "if", "while", "for", "switch", "goto", "new", "delete"),
    *("sizeof", "throw", "and", "or", "not", "xor"),
}


class Tokens:
    """Indexing past either end gives ""."""

    def __init__(self, code: str, start: int, end: int, macro: str = "") -> None:
        found = list(_TOKEN.finditer(code, start, end))
        self.macro = macro
        self.words, self.spans = [each[0] for each in found], [each.span() for each in found]
        self.partners: dict[int, int] = {}
        self.parents: list[int] = []  # of each, the bracket that it lies in, or -1
        opened = [-1]
        for at, word in enumerate(self.words):
            if word in (")", "]", "}") and len(opened) > 1:
                self.partners[at], self.partners[opened[-1]] = opened[-1], at
                opened.pop()
            self.parents.append(opened[-1])
            if word in ("(", "[", "{"):
                opened.append(at)

    def __getitem__(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def is_name(self, at: int) -> bool:
        return self[at].isidentifier() and self[at] not in _KEYWORDS

    def after(self, at: int) -> int:
        """The token that follows this one, or the bracket that it opens."""
        return max(self.partners.get(at, at), at) + 1

    def enclosing(self, at: int) -> Iterator[int]:
        while (at := self.parents[at]) >= 0:
            yield at

    def head(self, brace: int) -> list[str]:
        """What its statement says before a brace."""
        start = brace
        while self[start - 1] not in ("", ";", "{", "}"):
            start -= 1
        return self.words[start:brace]


def tokenise(text: str) -> list[Tokens]:
    """The text without its directives, and then the body of each macro."""
    code = without_comments(text)
    macros = [
        Tokens(code, defined.end(), directive.end(), defined[1])
        for directive in _DIRECTIVE.finditer(code)
        if (defined := _DEFINITION.match(code, *directive.span()))
    ]
    return [Tokens(_DIRECTIVE.sub(lambda found: blank(found[0]), code), 0, len(code)), *macros]
