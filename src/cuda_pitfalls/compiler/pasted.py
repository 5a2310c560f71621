"""Characters that a web page, a PDF or a word processor puts in the place of plain ones."""

import re
import unicodedata

from cuda_pitfalls.compiler.source import Source, blank, without_comments
from cuda_pitfalls.support.phrases import counted

_MOST_NAMED = 5
_LOOK_ALIKES = {
    '"': "\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb\u300c\u300d",
    "'": "\u2018\u2019\u201a\u201b\u2032\u00b4\u02bc",
    "-": "\u2212\u2043",
    "*": "\u00d7\u2217\u00b7\u22c5",
    "/": "\u00f7\u2044\u2215",
    "<=": "\u2264\u2a7d",
    ">=": "\u2265\u2a7e",
    "!=": "\u2260",
    "->": "\u2192",
    "<": "\u2039\u27e8\u3008",
    ">": "\u203a\u27e9\u3009",
    "<<": "\u226a\u300a",
    ">>": "\u226b\u300b",
    "[": "\u3010",
    "]": "\u3011",
    "^": "\u02c6",
    "~": "\u02dc\u223c",
    "|": "\u2223\u00a6",
    ".": "\u3002",
    ",": "\u3001",
}
_PLAIN = {each: plain for plain, alike in _LOOK_ALIKES.items() for each in alike}
# What stands between curly quotes was meant as a string.
_NOT_ASCII = re.compile(r"\u201c[^\u201d\n]*(?=\u201d)|[^\0-\x7f]")
_SWITCHED_OFF = re.compile(r"^[ \t]*#[ \t]*if[ \t]+0\b.*(?:\n(?![ \t]*#).*)*", re.MULTILINE)


def remarks(source: Source) -> list[tuple[int | None, str]]:
    """One for each character that is not ASCII, outside comments and literals: NVRTC takes none.

    Each comes with its first line, unless that is in a header.
    """
    places: dict[str, dict[tuple[str, int], None]] = {}
    for name, text in (("", source.text), *source.headers):
        code = _SWITCHED_OFF.sub(lambda found: blank(found[0]), without_comments(text))
        for number, line in enumerate(code.split("\n"), 1):
            for found in _NOT_ASCII.findall(line):
                places.setdefault(found[0], {})[name, number] = None
    made = []
    for character, ((header, number), *others) in list(places.items())[:_MOST_NAMED]:
        more = f", here and on {counted(len(others), 'more line')}" if others else ""
        remark = f"there is {_described(character)}{more}. {_remedy(character)}"
        line_named = f"{header or source.file_name}, line {number}"
        made.append((None if header else number, f"{line_named}: {remark}"))
    return made


def _described(character: str) -> str:
    if character == "\ufffd":
        return "a character that was not saved as UTF-8"
    if character == "\u00a0":
        return "a non-breaking space (U+00A0)"
    name = f"U+{ord(character):04X}, {unicodedata.name(character, 'a control character').lower()}"
    if _PLAIN.get(character) in ('"', "'"):
        return f"a smart quote, {character} ({name})"
    shown = character if character.isprintable() else "an invisible character"
    return f"{shown} ({name})"


def _remedy(character: str) -> str:
    category = unicodedata.category(character)
    plain = _PLAIN.get(character) or unicodedata.normalize("NFKC", character)
    if category[0] == "Z":
        return "Type a plain space in its place."
    if category in ("Cf", "Cc"):
        return "Delete it, or type the line again."
    if category == "Pd":
        return "Type - in place of this dash, or -- if it stands for two."
    if character == "\ufffd":
        return "Type the line again."
    if plain.isascii() and category != "No":  # a raised 2 is no plain 2
        return f"Type {plain} in its place."
    return "Outside comments and strings, only ASCII will do."
