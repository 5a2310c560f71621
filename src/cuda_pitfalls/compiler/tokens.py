"""CUDA source as tokens, with its brackets paired. Each macro's body is a text of its own."""

import re
from collections.abc import Iterator

from cuda_pitfalls.compiler.source import blank, without_comments

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)(?:\([^)]*\))?")
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(if\w*|el\w+|endif)((?:\\\n|[^\n])*)", re.MULTILINE)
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


def tokenise(text: str, balanced: bool = False) -> list[Tokens]:
    """The text without its directives, and then the body of each macro.

    If `balanced`, it lacks those branches of an #if that would put its braces out of step.
    """
    code = without_comments(text)
    macros = [
        Tokens(code, defined.end(), directive.end(), defined[1])
        for directive in _DIRECTIVE.finditer(code)
        if (defined := _DEFINITION.match(code, *directive.span()))
    ]
    code = _without_rival_branches(code) if balanced else code
    return [Tokens(_DIRECTIVE.sub(lambda found: blank(found[0]), code), 0, len(code)), *macros]


def _without_rival_branches(code: str) -> str:
    """Of those that open or close a bracket and leave it so, the first stays. `#if 0` goes."""
    opened: list[tuple[int, bool, bool]] = []  # a branch's start; is it off; has one stayed
    for found in _CONDITION.finditer(code):
        has_stayed = False
        if not found[1].startswith("if") and opened:
            start, is_off, has_stayed = opened.pop()
            branch = _DIRECTIVE.sub("", code[start : found.start()])
            is_uneven = any(branch.count(a) != branch.count(b) for a, b in ("{}", "()"))
            if is_off or (is_uneven and has_stayed):
                code = code[:start] + blank(code[start : found.start()]) + code[found.start() :]
            has_stayed |= is_uneven and not is_off
        if found[1] != "endif":
            opened.append((found.end(), found[2].strip() == "0", has_stayed))
    return code
