"""Finds the variables and members that a text declares, as far as its syntax alone tells."""

from collections.abc import Iterator
from typing import NamedTuple

from cuda_pitfalls.compiler.tokens import Tokens

_TAKE_ARGUMENTS = {"__align__", "alignas", "decltype", "__attribute__"}
_QUALIFIERS = {"*", "&", "const", "volatile", "__restrict__", "__restrict"}
_RECORDS = {"struct", "class", "union"}
_NOT_AUTOMATIC = {"static", "extern", "__shared__", "typedef", "using"}
_LONGEST_TEMPLATE = 64  # tokens


class Declarator(NamedTuple):
    at: int  # its name's token
    is_array: bool  # and lies in a stack frame or a struct, if it is not at the top level


def is_record(tokens: Tokens, bracket: int) -> bool:
    if tokens[bracket] != "{" or tokens[bracket - 1] in (")", "const", "=", "]"):
        return False
    return not _RECORDS.isdisjoint(tokens.head(bracket))


def is_code(tokens: Tokens, bracket: int) -> bool:
    """Whether it opens statements, or the values of an initialiser."""
    if tokens[bracket] != "{" or is_record(tokens, bracket):
        return False
    head = tokens.head(bracket)
    return "namespace" not in head and head[-1:] != ["extern"]


def declarators(tokens: Tokens) -> Iterator[Declarator]:
    array_types: set[str] = set()
    for start, word in enumerate(tokens.words):
        before = tokens[start - 1]
        is_first = before in ("", ";", "{", "}") or (before, tokens[start - 2]) == ("(", "for")
        if not (is_first or (before == ":" and tokens[start - 2] in ("public", "private"))):
            continue
        ends_record = before == "}" and is_record(tokens, tokens.partners.get(start - 1, -1))
        first = _first_name(tokens, start)
        if first is None and ends_record and tokens.is_name(start):
            first = start
        if first is None:
            continue
        specifiers = set(tokens.words[start:first])
        for at in _names(tokens, first):
            is_array = tokens[at + 1] == "[" or not array_types.isdisjoint(specifiers)
            if word == "using":
                is_array = "[" in tokens.words[at : at + 7]
            if is_array and word in ("typedef", "using"):
                array_types.add(tokens[at])
            yield Declarator(at, is_array and _NOT_AUTOMATIC.isdisjoint(specifiers))


def _first_name(tokens: Tokens, at: int) -> int | None:
    """The name that follows a type, if the statement from `at` on begins with one."""
    names: list[int] = []
    while tokens.is_name(at) or (names and tokens[at] in ("::", "*", "&", "<")):
        if tokens[at] == "<":
            at = _past_template(tokens, at)
            continue
        if tokens.is_name(at):
            names.append(at)
        at = tokens.after(at + 1) if tokens[at] in _TAKE_ARGUMENTS else at + 1
    is_declared = len(names) > 1 and names[-1] == at - 1 and tokens[at - 2] != "::"
    return at - 1 if is_declared and tokens[at] != "(" else None


def _past_template(tokens: Tokens, start: int) -> int:
    """-1 if it is a comparison."""
    depth = 0
    for at in range(start, start + _LONGEST_TEMPLATE):
        depth += (tokens[at] == "<") - (tokens[at] == ">")
        if depth == 0:
            return at + 1
        if tokens[at] == ";":
            break
    return -1


def _names(tokens: Tokens, at: int) -> Iterator[int]:
    yield at
    while tokens[at] not in ("", ";", ")", "]", "}"):
        is_next, at = tokens[at] == ",", tokens.after(at)
        while is_next and tokens[at] in _QUALIFIERS:
            at += 1
        if is_next and tokens.is_name(at):
            yield at
