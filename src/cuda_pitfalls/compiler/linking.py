"""Joins the device code of a program's source files, with one name for each thing in all forms."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from cuda_pitfalls.compiler import unnamed
from cuda_pitfalls.compiler.cubin import Cubin
from cuda_pitfalls.compiler.debug_info import UnitInfo
from cuda_pitfalls.compiler.ptx import UNIT_MARK, Ptx

_FILES_PER_UNIT = 100_000
_FILE_NUMBER = re.compile(r"(\.file\s+|\.loc\s+|inlined_at\s+)(\d+)")
_DECLARED = re.compile(
    r"^[ \t]*(\.(?:visible|weak|extern|common)\s+)?\.(entry|func|global|const|shared|local)\b"
    r"(?:\s*\([^)]*\)|\s*\.\w+|\s+\d+)*\s*([\w$]+)",
    re.MULTILINE,
)
# Of what begins a line, only a callee is one: a variable may be called `ret`.
_NAME = re.compile(r"(?<![\w$%.])(?:(?<!\n\t)|(?=[\w$]+,))[A-Za-z_$][\w$]*(?![\w$.])")
_BORROWED_VARIABLE = re.compile(r"^\.extern\s+\.(?:global|const)\b[^;]*;", re.MULTILINE)
_SECTIONS = "\t.section"


class DebugForm(NamedTuple):
    ptx: str
    log: str
    lacks_markers: bool  # the source compiled only without them
    lowered_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on what was left out of the source


class Unit(Protocol):
    """One source file, as a compiler gives it."""

    def debug(self) -> DebugForm: ...

    def optimised(self) -> str: ...

    def cubin(self, architecture: int) -> bytes: ...

    def own_file(self, path: str) -> str | None:
        """For a path in its PTX: the learner's name for that file, or None for a library's."""


class Linked:
    """Units share their visible names if they are relocatable, and else nothing."""

    def __init__(self, units: Sequence[Unit], debug_ptx: list[str], is_relocatable: bool) -> None:
        self._units, self._is_relocatable = units, is_relocatable
        self._spellings: list[dict[str, str]] = []
        self._private: list[set[str]] = []
        self._sections: list[str] = []
        self._homes: dict[str, int] = {}
        self._infos: dict[int, UnitInfo] = {}
        self._cubins: dict[tuple[int, int], Cubin] = {}
        codes = []
        for number, text in enumerate(debug_ptx):
            code, start, sections = unnamed.without_static_prefix(text).partition(_SECTIONS)
            self._spellings.append(unnamed.spellings(code))
            self._private.append(self._private_names(code))
            self._sections.append(start + sections)
            codes.append(self._set_apart(number, code))
            if number:
                found = _DECLARED.findall(codes[-1])
                self._homes |= {name: number for how, _, name in found if "extern" not in how}
        self.debug = Ptx("\n".join(codes))

    def optimised(self) -> Ptx:
        codes = []
        for number, unit in enumerate(self._units):
            code = unit.optimised().partition(_SECTIONS)[0]
            code = unnamed.respelled(code, self._spellings[number])
            self._private[number] |= self._private_names(code)
            codes.append(self._set_apart(number, code))
        return Ptx("\n".join(codes))

    def in_module(self, unit: int, symbol: str) -> str:
        return self._marked(unit, unnamed.respelled(symbol, self._spellings[unit]))

    def info(self, symbol: str) -> UnitInfo:
        """Of the unit that defines it."""
        number = self._homes.get(symbol, 0)
        if number not in self._infos:
            self._infos[number] = UnitInfo(
                self._with_marks(number, self._sections[number]),
                functools.partial(self.in_module, number),
                number * _FILES_PER_UNIT,
            )
            self._sections[number] = ""
        return self._infos[number]

    def cubin(self, architecture: int, symbol: str) -> Cubin:
        number = self._homes.get(symbol, 0)
        if (number, architecture) not in self._cubins:
            self._cubins[number, architecture] = Cubin(
                self._units[number].cubin(architecture), functools.partial(self.in_module, number)
            )
        return self._cubins[number, architecture]

    def own_files(self, ptx: Ptx) -> dict[int, str]:
        return {
            number: name
            for number, path in ptx.files.items()
            if (name := self._units[number // _FILES_PER_UNIT].own_file(path)) is not None
        }

    def _private_names(self, code: str) -> set[str]:
        if len(self._units) == 1:
            return set()
        return {
            name
            for how, _, name in _DECLARED.findall(code)
            if "extern" not in how and not (how and self._is_relocatable)
        }

    def _marked(self, unit: int, name: str) -> str:
        return f"{name}{UNIT_MARK}{unit}" if name in self._private[unit] else name

    def _with_marks(self, unit: int, text: str) -> str:
        if not self._private[unit]:
            return text
        return _NAME.sub(lambda found: self._marked(unit, found[0]), text)

    def _set_apart(self, unit: int, code: str) -> str:
        """With names and file numbers that no other unit has."""
        if len(self._units) == 1:
            return code
        code = _BORROWED_VARIABLE.sub("", self._with_marks(unit, code))
        first = unit * _FILES_PER_UNIT
        return _FILE_NUMBER.sub(lambda found: f"{found[1]}{first + int(found[2])}", code)
