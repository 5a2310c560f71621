"""A function's stack frame. The compiler makes it one array; the checks want each variable apart."""

import re

from cuda_pitfalls.compiler.debug_info import UNKNOWN
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.simulator.translate.ops import Fixed, Place, round_up
from cuda_pitfalls.simulator.translate.symbols import Area, Symbols

_SUBSCRIPT_OUT_OF_RANGE = 175


class Frame:
    def __init__(self, symbols: Symbols) -> None:
        self.size = 0
        self._symbols = symbols
        self._arrays: dict[str, tuple[Area, list[Area]]] = {}
        self._origins: dict[Area, Fixed] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def add(self, variable: Variable) -> None:
        start, module = round_up(self.size, variable.alignment), self._symbols.module
        self.size = start + variable.size
        is_described = self._symbols.ptx is module.ptx
        declared = module.debug_info.variables_at(variable.name) if is_described else {}
        named = [
            Area(name, c_type, min(c_type.total_size, variable.size - offset), start + offset)
            for offset, (name, c_type) in sorted(declared.items(), key=lambda item: item[0])
            if c_type.kind and c_type.total_size
        ]
        self._arrays[variable.name] = Area("a temporary", UNKNOWN, variable.size, start), named

    def address(self, name: str, offset: int, place: Place | None = None) -> Fixed:
        """`place` is given for an access at a constant offset, which may be a constant overrun."""
        whole, named = self._arrays[name]
        offset += whole.offset

        def gap(area: Area) -> int:
            return max(area.offset - offset, offset - (area.offset + area.size - 1), 0)

        suspects = [area for area in named if area.name in self._overrun_on(place)]
        area = min(suspects or named, key=gap, default=whole)
        holder = next((each for each in named if not gap(each)), whole)
        if not gap(holder) and (not suspects or holder.name in self._words_on(place)):
            area = holder
        if area not in self._origins:
            self._origins[area] = self._symbols.add_local(area)
        return self._origins[area]._replace(value=self._origins[area].value + offset)

    def _overrun_on(self, place: Place | None) -> set[str]:
        warned = (w.line for w in self._symbols.module.warnings if w.code == _SUBSCRIPT_OUT_OF_RANGE)
        return self._words_on(place) if place and not place.file and place.line in warned else set()

    def _words_on(self, place: Place | None) -> set[str]:
        lines = self._symbols.module.source.text.split("\n")
        return set(re.findall(r"\w+", "".join(lines[place.line - 1 : place.line]))) if place else set()
