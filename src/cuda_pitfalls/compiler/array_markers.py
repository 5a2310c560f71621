"""Keeps in the debug build which array an access was meant for.

The compiler folds `w[4]` into an offset in the frame, which may be the next variable's, and
`s.a[i]` into one in the struct. So each use of a local or member array goes through a function that
returns it: `pitfalls_array(w)[4]`, `pitfalls_member<'a'>(s.a)[i]`. The two return anything else
unchanged too, so a name that is only spelled like an array's does no harm. A row of a
larger array counts as a member where its subscript is a constant: `m[0][i]` may be a flat walk.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cuda_pitfalls.compiler.declarations import declarators, is_code, is_record
from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.compiler.tokens import Tokens, tokenise

_ARRAY, _MEMBER = "pitfalls_array", "pitfalls_member"
_VECTOR_MEMBERS = {"x", "y", "z", "w"}
_READ_THE_SPELLING = {"assert", "static_assert", "decltype", "offsetof", "__builtin_offsetof"}


class Member(NamedTuple):
    name: str
    length: int
    element_bytes: int


def is_marker(symbol: str) -> bool:
    return source_name(symbol) in (_ARRAY, _MEMBER)


def member_marked_by(symbol: str) -> Member | None:
    """None for one element, which may be the start of as many as its struct was given room for."""
    found = re.search(rf"{_MEMBER}IJ((?:Lc\d+E)+)E.*Lm(\d+)ELm(\d+)EERA", symbol)
    if not found or found[2] == "1":
        return None
    name = "".join(chr(int(code)) for code in re.findall(r"\d+", found[1]))
    return Member(name, int(found[2]), int(found[3]))


def with_array_markers(text: str, has_host_code: bool = False) -> str:
    """Host code is left alone: it may have what no marker takes, such as `int a[n]`."""
    insertions = sorted(_Marking(tokenise(text)).insertions(has_host_code))
    if not insertions:
        return text
    pieces, done = ["#include <pitfalls_arrays.h>\n#line 1\n"], 0
    for position, _, inserted in insertions:
        pieces += [text[done:position], inserted]
        done = position
    return "".join([*pieces, text[done:]])


class _Marking:
    def __init__(self, parts: list[Tokens]) -> None:
        self._parts = parts
        self._declarators: set[tuple[Tokens, int]] = set()
        self._locals: dict[str, set[tuple[Tokens, int]]] = defaultdict(set)  # with their scopes
        self._member_arrays: set[str] = set()
        self._ranks: dict[str, set[int]] = defaultdict(set)
        self._other_members = set(_VECTOR_MEMBERS)
        for tokens in parts:
            for at, is_array in declarators(tokens):
                self._declarators.add((tokens, at))
                self._ranks[tokens[at]].add(len(_subscripts(tokens, at)))
                if is_record(tokens, tokens.parents[at]):
                    (self._member_arrays if is_array else self._other_members).add(tokens[at])
                elif is_array and _is_in_code(tokens, at):
                    self._locals[tokens[at]].add((tokens, tokens.parents[at]))
        self._in_macros = {
            name for name, scopes in self._locals.items() if any(part.macro for part, _ in scopes)
        }
        self._in_macros |= _arguments_of(
            parts[0], {part.macro for scopes in self._locals.values() for part, _ in scopes}
        )
        self._macros = {each.macro for each in parts}
        self._read_the_spelling = set(_READ_THE_SPELLING)
        for each in parts[1:]:
            if "#" in each.words or not self._read_the_spelling.isdisjoint(each.words):
                self._read_the_spelling.add(each.macro)

    def insertions(self, has_host_code: bool) -> Iterator[tuple[int, int, str]]:
        """Each is a position, its turn among those there, and the text."""
        for tokens in self._parts:
            for at in filter(tokens.is_name, range(len(tokens.words))):
                for last, marker in self._markers(tokens, at):
                    if has_host_code and not _is_on_device(tokens, at):
                        break
                    yield tokens.spans[_start(tokens, at)][0], -last, f"({marker}("
                    yield tokens.spans[last][1], -len(tokens.words), "))"

    def _markers(self, tokens: Tokens, at: int) -> Iterator[tuple[int, str]]:
        """Those for the array that this token names, each with the last token that it takes in."""
        name, subscripts = tokens[at], _subscripts(tokens, at)
        is_selected = tokens[at - 1] in (".", "->")
        is_known = name in self._ranks or name in self._in_macros
        if not (is_known or (is_selected and subscripts)) or not name.isascii():
            return
        if (first := _start(tokens, at)) < 0 or not self._may_wrap(tokens, first, at):
            return
        is_member = name in self._member_arrays and (
            name not in self._other_members if is_selected else _is_in_method(tokens, at)
        )
        if not is_selected and self._is_local_array(tokens, at):
            yield at, _ARRAY
        elif _is_reinterpreted(tokens, first, bool(subscripts)):
            return
        elif is_member or (is_selected and subscripts):
            yield at, _member_marker(name)
        if len(subscripts) > 1 and self._ranks.get(name) == {len(subscripts)}:
            column = tokens.words[subscripts[-1] : tokens.after(subscripts[-1])]
            if not (_takes_address(tokens, first) or any(word[0].islower() for word in column)):
                yield subscripts[-1] - 1, _member_marker(name + "[...]" * (len(subscripts) - 1))

    def _is_local_array(self, tokens: Tokens, at: int) -> bool:
        scopes = self._locals.get(tokens[at], set())
        if tokens[at + 1] == "[" and (tokens[at] in self._in_macros or (scopes and tokens.macro)):
            return True  # a macro may be used in any scope
        return any((tokens, each) in scopes for each in (-1, *tokens.enclosing(at)))

    def _may_wrap(self, tokens: Tokens, first: int, last: int) -> bool:
        before, after = tokens[first - 1], tokens[last + 1]
        if (tokens, last) in self._declarators or tokens.is_name(first - 1):
            return False
        if before in ("::", "#") or after in ("(", "{", "::", "#", ".", "->"):
            return False
        bracket = tokens.parents[last]
        is_subscript = tokens[bracket - 1][:1].isdigit() or tokens.is_name(bracket - 1)
        if (
            first == last
            and tokens[bracket] == "["
            and not is_subscript
            and after in (",", "]", "=")
        ):
            return False  # a lambda captures it
        callees = (tokens[each - 1] for each in tokens.enclosing(last) if tokens[each] == "(")
        return _is_in_code(tokens, last) and not any(map(self._may_read_the_spelling, callees))

    def _may_read_the_spelling(self, callee: str) -> bool:
        is_foreign_macro = len(callee) > 2 and callee.isupper() and callee not in self._macros
        return is_foreign_macro or callee in self._read_the_spelling


def _is_in_code(tokens: Tokens, at: int) -> bool:
    brace = next((each for each in tokens.enclosing(at) if tokens[each] == "{"), None)
    return bool(tokens.macro) if brace is None else is_code(tokens, brace)


def _is_on_device(tokens: Tokens, at: int) -> bool:
    heads = (tokens.head(each) for each in tokens.enclosing(at) if tokens[each] == "{")
    return any("__device__" in head or "__global__" in head for head in heads)


def _is_in_method(tokens: Tokens, at: int) -> bool:
    braces = (each for each in tokens.enclosing(at) if tokens[each] == "{")
    return any(is_record(tokens, each) or "::" in tokens.head(each) for each in braces)


def _arguments_of(tokens: Tokens, macros: set[str]) -> set[str]:
    calls = (at + 1 for at, word in enumerate(tokens.words) if word in macros)
    return {word for at in calls for word in tokens.words[at : tokens.after(at)]}


def _member_marker(name: str) -> str:
    return f"{_MEMBER}<{','.join(map(repr, name))}>"


def _subscripts(tokens: Tokens, at: int) -> list[int]:
    """The brackets that open those of the name at `at`."""
    found: list[int] = []
    while tokens[at := tokens.after(at)] == "[":
        found.append(at)
    return found


def _takes_address(tokens: Tokens, first: int) -> bool:
    while tokens[first - 1] == "(":
        first -= 1
    return tokens[first - 1] == "&"


def _start(tokens: Tokens, at: int) -> int:
    """The first token of the name at `at` with the object that it is a member of; -1 if unclear."""
    if tokens[at - 1] not in (".", "->"):
        return at
    at -= 1
    while True:
        at -= 1
        if tokens[at] in (")", "]") and at in tokens.partners:
            at = tokens.partners[at]
            if tokens[at - 1] == ">":
                return _start_of_cast(tokens, at)
            if tokens[at] == "(" and not (tokens.is_name(at - 1) or tokens[at - 1] == "]"):
                return at
        elif not tokens.is_name(at):
            return -1
        elif tokens[at - 1] in (".", "->", "::"):
            at -= 1
        else:
            return at


def _start_of_cast(tokens: Tokens, parenthesis: int) -> int:
    at = parenthesis - 2
    while tokens.is_name(at) or tokens[at] in ("*", "&", "::"):
        at -= 1
    return at - 1 if tokens[at] == "<" and tokens[at - 1].endswith("_cast") else -1


def _is_reinterpreted(tokens: Tokens, first: int, is_indexed: bool) -> bool:
    """A member's address that is cast may stand for its whole struct."""
    if tokens[first - 1] == "&" and not is_indexed:
        return True
    while tokens[first - 1] in ("(", "&"):
        first -= 1
    return tokens[first - 1] in (")", ">") and tokens[first - 2] in ("*", "&")
