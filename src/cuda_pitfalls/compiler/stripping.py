"""NVRTC compiles device code only, so a whole program's host code is blanked out, line for line."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda_pitfalls.compiler.source import blank, without_comments

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.MULTILINE)
_HOST_SIGNS = re.compile(r"<<<|\bmain\s*\(|\bcuda(?:Malloc|Memcpy|Error_t|GetErrorString)")
_DEVICE_SIGNS = re.compile(
    r"\b(?:__(?:global|device|constant|shared|managed)__|using\s+namespace)\b|\bnamespace\s+\w+\s*="
)
_OPENS_SCOPE = re.compile(r"\s*(?:(?:inline\s+)?namespace[\s\w:]*|extern\s*)$")
_ENDS_FUNCTION_HEAD = re.compile(r"\)[\s\w:<>*&-]*$")
_ALIGNED_RECORD = re.compile(
    r"\s*(?:template\s*<[^{]*>\s*)?(?:typedef\s+)?(?:struct|class|union)\s+(?:__align__|alignas)"
)
_WORD = re.compile(r"[A-Za-z_]\w*")


class _Declaration(NamedTuple):
    file: int
    start: int
    end: int
    names: frozenset[str]
    words: frozenset[str]
    is_device_code: bool


def has_host_code(texts: Sequence[str]) -> bool:
    return any(_HOST_SIGNS.search(without_comments(text)) for text in texts)


def without_host_code(texts: Sequence[str]) -> list[str]:
    """Of a program's files, keep the device code and every declaration that it names."""
    if not has_host_code(texts):
        return list(texts)
    codes = [without_comments(text) for text in texts]
    declarations = [each for file, code in enumerate(codes) for each in _declarations(file, code)]
    macros = [
        (found[1], found[2])
        for code in codes
        for directive in _DIRECTIVE.findall(code)
        if (found := re.match(r"\s*#\s*define\s+(\w+)(.*)", directive, re.DOTALL))
    ]
    device_macros = {name for name, body in macros if _DEVICE_SIGNS.search(body)}
    needed: set[str] = set()
    dropped = declarations
    while True:
        kept = [
            d for d in dropped if d.is_device_code or d.words & device_macros or d.names & needed
        ]
        words = {word for each in kept for word in each.words}
        words |= {word for name, body in macros if name in needed for word in _WORD.findall(body)}
        if not kept and words <= needed:
            break
        needed |= words
        dropped = [each for each in dropped if each not in kept]
    results = list(texts)
    for file, start, end, *_ in dropped:
        text = results[file]
        # Directives stay: an #endif or a #define may stand inside a host function.
        pieces = re.split(f"({_DIRECTIVE.pattern})", text[start:end], flags=re.MULTILINE)
        hidden = "".join(p if n % 2 else blank(p) for n, p in enumerate(pieces))
        results[file] = text[:start] + hidden + text[end:]
    return results


def _declarations(file: int, code: str) -> Iterator[_Declaration]:
    """Those outside any function or class. A namespace's braces belong to none."""
    code = _DIRECTIVE.sub(lambda found: blank(found[0]), code)
    start, depth, head = 0, 0, ""
    for mark in re.finditer(r"[{};]", code):
        if depth == 0:
            head = code[start : mark.start()]
            if mark[0] == "}" or (mark[0] == "{" and _OPENS_SCOPE.match(head)):
                start = mark.end()
                continue
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        is_function = bool(_ENDS_FUNCTION_HEAD.search(head)) and not _ALIGNED_RECORD.match(head)
        if depth == 0 and (mark[0] == ";" or is_function):
            text = code[start : mark.end()]
            first = start + len(text) - len(text.lstrip())
            words = frozenset(_WORD.findall(text))
            names = _declared_names(head if is_function else text, is_function)
            yield _Declaration(
                file, first, mark.end(), names, words, bool(_DEVICE_SIGNS.search(text))
            )
            start = mark.end()


def _declared_names(text: str, is_function: bool) -> frozenset[str]:
    if is_function and "=" not in text.partition("(")[0] and "typedef" not in text:
        return frozenset(re.findall(r"(\w+)\s*\(", text))
    if not re.search(r"\benum\b", text):
        text = re.sub(r"\{.*\}", "{", text, flags=re.DOTALL)
    text = re.sub(r"^\s*template\s*<[^{]*?>|\[[^\]]*\]|(?<==)[^,;}]*", "", text)
    return frozenset(re.findall(r"(\w+)\s*(?:[=;,{})]|:(?!:))", text))
