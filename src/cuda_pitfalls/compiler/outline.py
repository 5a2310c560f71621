"""Where each declaration of a source begins and ends, and on which side CUDA puts it."""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cuda_pitfalls.compiler.tokens import Tokens, tokenise

_SPACES = {"__device__", "__constant__", "__shared__", "__managed__"}
# A mark that has lost an underscore is a mistake in device code, and no sign of host code.
_MISSPELT_MARK = re.compile(r"_+(global|device)_*|(global|device)__")
_ATTRIBUTES = {
    *("__attribute__", "__declspec", "__align__", "alignas", "decltype", "noexcept", "_Pragma"),
    *("__launch_bounds__", "__maxnreg__", "__cluster_dims__", "__builtin_align__"),
}
_RECORDS = {"struct", "class", "union", "enum"}
_KNOWN_WHILE_COMPILING = {"constexpr", "consteval", "typedef", "using", "static_assert"}
_AFTER_PARAMETERS = {"const", "noexcept", "override", "final", "try", "throw", "requires"}
_OPENERS = {"template", "namespace", "using", "typedef", "}", "", *_RECORDS}
_STATEMENT = re.compile(r"(return|if|else|for|while|do|switch)\b|\w+ (\[|=|\.|->|[-+*/] =)")


class Side(enum.Enum):
    KERNEL = enum.auto()
    DEVICE = enum.auto()
    HOST = enum.auto()  # a function or a variable with no mark
    EITHER = enum.auto()  # a type, a constant or a method with no mark


class Declaration(NamedTuple):
    file: int
    start: int
    body: int  # where its braces open, or else its end
    end: int
    names: frozenset[str]
    side: Side
    defines_function: bool
    is_method: bool

    @property
    def is_marked(self) -> bool:
        return self.side in (Side.KERNEL, Side.DEVICE)

    def has_rival(self, other: "Declaration") -> bool:
        """Whether a use of this one could also mean the other."""
        is_alike = (self.side, self.defines_function) == (other.side, other.defines_function)
        is_free = not (self.is_method or other.is_method)
        return is_alike and is_free and not self.names.isdisjoint(other.names)


class Outline:
    """Those outside any function, each before its methods. `macros` are options such as -DN=4."""

    def __init__(self, texts: Sequence[str], macros: Iterable[str]) -> None:
        files = [tokenise(text, balanced=True) for text in texts]
        self._macros: dict[str, set[str]] = defaultdict(set)
        for macro in (each for parts in files for each in parts[1:]):
            self._macros[macro.macro].update(macro.words)
        for name, _, value in (each[2:].partition("=") for each in macros):
            self._macros[name].update(re.findall(r"\w+", value))
        self.declarations = [
            each
            for file, (tokens, *_) in enumerate(files)
            for each in self._between(file, tokens, 0, len(tokens.words))
        ]

    def expanded(self, words: Iterable[str]) -> set[str]:
        """With all that their macros may stand for."""
        found, pending = set(), list(words)
        while pending:
            if (word := pending.pop()) not in found:
                found.add(word)
                pending += self._macros.get(word, ())
        return found

    def _between(
        self, file: int, tokens: Tokens, at: int, end: int, in_record: bool = False
    ) -> Iterator[Declaration]:
        while at < end:
            first = at
            if tokens[at] in (";", "}") or (in_record and tokens[at + 1] == ":"):
                at += 2 if tokens.is_name(at) else 1
                continue
            shape = _Shape(tokens, at, end, self._end_of_macro(tokens, at))
            at = shape.end
            if shape.opens_scope:
                continue
            head = self.expanded(tokens.words[first : shape.body])
            # Without a data member or a virtual function, a struct would have another layout.
            if in_record and (not shape.is_function or "virtual" in head):
                continue
            yield Declaration(
                file,
                tokens.spans[first][0],
                tokens.spans[min(shape.body, at - 1)][1],
                tokens.spans[at - 1][1],
                frozenset(shape.names),
                _side(head, shape, in_record, not in_record and self._is_statement(tokens, first)),
                shape.is_function and shape.body < at,
                in_record,
            )
            if shape.is_record and shape.body < at:
                yield from self._between(
                    file, tokens, shape.body + 1, tokens.after(shape.body) - 1, in_record=True
                )

    def _is_statement(self, tokens: Tokens, at: int) -> bool:
        is_call = tokens[at + 1] == "(" and tokens[tokens.after(at + 1)] == ";"
        if is_call and tokens[at].islower() and tokens[at] not in {*self._macros, "static_assert"}:
            return True
        return bool(_STATEMENT.match(" ".join(tokens.words[at : at + 3])))

    def _end_of_macro(self, tokens: Tokens, at: int) -> int | None:
        """Of one that is a declaration by itself, and needs no semicolon."""
        has_arguments = tokens[at + 1] == "("
        end = tokens.after(at + 1) if has_arguments else at + 1
        if not tokens.is_name(at) or tokens[end] in ("{", ";", ":", *_AFTER_PARAMETERS):
            return None
        if tokens[at] in self._macros:
            return None if self.expanded([tokens[at]]).isdisjoint("{};") else end
        if tokens[at].isupper() and tokens[end] in _OPENERS:
            return end  # a library's
        is_call = has_arguments and tokens[at] not in _ATTRIBUTES
        return end if is_call and (tokens.is_name(end) or tokens[end] in ("", "}")) else None


def kernel_templates(texts: Sequence[str], macros: Iterable[str]) -> list[str]:
    """Their names. The compiler tells nothing of one that has no instance."""
    found = (
        name
        for each in Outline(texts, macros).declarations
        if each.side is Side.KERNEL and texts[each.file].startswith("template", each.start)
        for name in sorted(each.names)
    )
    return list(dict.fromkeys(found))


class _Shape:
    """Of the declaration that begins at the token `start`."""

    def __init__(self, tokens: Tokens, start: int, limit: int, end_of_macro: int | None) -> None:
        self.names: set[str] = set()
        self.is_function = self.is_record = self.opens_scope = False
        self.is_macro = end_of_macro is not None
        self.is_instantiation = tokens[start] == "template" and tokens[start + 1] != "<"
        self.is_closed = True
        self._tokens, self._brace = tokens, -1
        self.end = end_of_macro or self._read(start, limit)
        self.body = self.end if self._brace < 0 else self._brace

    def _read(self, start: int, limit: int) -> int:
        tokens, at = self._tokens, start
        is_value = after_colon = False
        while at < limit and tokens[at] not in (";", "}"):
            word = tokens[at]
            if word == "operator":
                at += 1
                self.names.add(tokens[at])
                while at < limit and tokens[at + 1] not in ("(", ";"):
                    at += 1
                self.is_function, self.is_record = True, False
            elif word == "<" and not is_value:
                at = _past_angles(tokens, at) - 1
            elif word == "{":
                head = tokens.words[start:at]
                if "namespace" in head or head[-1:] == ["extern"]:
                    self.opens_scope = True
                    return at + 1
                if at not in tokens.partners:
                    self.is_closed = False
                    return limit
                is_initialiser = after_colon and tokens[tokens.after(at)] in (",", "{")
                if self.is_function and not is_value and not is_initialiser:
                    self._brace = at
                    if tokens[tokens.after(at)] != "catch":
                        return tokens.after(at)
                elif self.is_record and self._brace < 0:
                    self._brace, after_colon = at, False
                    if "enum" in head:
                        self._note_all(at)
            elif word == "(" and not is_value and tokens[at + 1] in ("*", "&"):
                self._note_all(at)
            elif word in ("=", ","):
                is_value = word == "="
            elif word == ":":
                after_colon = True
            elif word in _RECORDS and not (self.is_function or is_value):
                self.is_record = True
            elif tokens.is_name(at) and not (is_value or after_colon or word in _ATTRIBUTES):
                self._note_name(at)
            at = tokens.after(at)
        return max(min(at + (tokens[at] == ";"), limit), start + 1)

    def _note_all(self, bracket: int) -> None:
        inside = self._tokens.words[bracket : self._tokens.after(bracket)]
        self.names.update(filter(str.isidentifier, inside))

    def _note_name(self, at: int) -> None:
        tokens = self._tokens
        is_tag = tokens[at - 1] in _RECORDS
        after = _past_angles(tokens, at + 1) if tokens[at + 1] == "<" else at + 1
        if tokens[after] == "(" and tokens[after + 1] not in ("*", "&") and not is_tag:
            self.is_function, self.is_record = True, False
        elif tokens[after] not in ("=", ";", ",", "[", "{", ":", "final"):
            return
        self.names.add(tokens[at])


def _past_angles(tokens: Tokens, start: int) -> int:
    """The next token, if they never close."""
    depth, at = 0, start
    while tokens[at] not in ("", ";", "{", "}"):
        depth += (tokens[at] == "<") - (tokens[at] == ">")
        if depth == 0:
            return at + 1
        at = tokens.after(at)
    return start + 1


def _side(head: set[str], shape: _Shape, in_record: bool, is_astray: bool) -> Side:
    """What is malformed counts as device code, so that its error is shown."""
    if "__global__" in head or not shape.is_closed:
        return Side.KERNEL
    if head & _SPACES or any(map(_MISSPELT_MARK.fullmatch, head)) or is_astray:
        return Side.DEVICE
    if in_record or shape.is_macro or shape.is_instantiation or head & _KNOWN_WHILE_COMPILING:
        return Side.EITHER
    if any(word.isupper() and "DEVICE" in word for word in head):
        return Side.EITHER  # a library's macro may hold the mark
    is_variable = shape.names and head.isdisjoint({"const", "namespace", *_RECORDS})
    return Side.HOST if shape.is_function or is_variable else Side.EITHER
