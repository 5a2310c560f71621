"""A function's stack frame. The compiler makes it one array; the checks need each variable."""

import re
from collections.abc import Iterator

from cuda_pitfalls.compiler.debug_info import UNKNOWN
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.rounding import round_up
from cuda_pitfalls.simulator.translate.ops import Fixed, Place
from cuda_pitfalls.simulator.translate.symbols import Area, Symbols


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
        is_described = self._symbols.is_described
        declared = module.debug_info.variables_at(variable.name) if is_described else {}
        named = [
            Area(name, c_type, min(c_type.total_size, variable.size - offset), start + offset, line)
            for offset, (name, c_type, line) in sorted(declared.items(), key=lambda item: item[0])
            if c_type.kind and c_type.total_size
        ]
        self._arrays[variable.name] = Area("a temporary", UNKNOWN, variable.size, start), named

    def address(self, name: str, offset: int, place: Place | None = None) -> Fixed:
        """`place` is given for an access at a constant offset, which may be a constant overrun."""
        whole, named = self._arrays[name]
        offset += whole.offset

        def gap(area: Area) -> int:
            return max(area.offset - offset, offset - (area.offset + area.size - 1), 0)

        indexed = (area for area in named if gap(area) and offset in self._subscripts(area, place))
        area = next(indexed, None) or min([*named, whole], key=gap)
        if area == whole and gap(whole):
            area = min(named, key=gap, default=whole)
        if area not in self._origins:
            self._origins[area] = self._symbols.add_local(area)
        return self._origins[area]._replace(value=self._origins[area].value + offset)

    def _subscripts(self, area: Area, place: Place | None) -> Iterator[int]:
        """The offsets that a line reaches by indexing `area` with a number, or a name for one.

        The compiler folds `w[4]` into a bare offset, which may be that of the next variable.
        """
        if not place or place.file or place.line == area.line or len(area.type.shape) != 1:
            return
        line = "".join(self._lines[place.line - 1 : place.line])
        for index in re.findall(rf"(?<![\w.>]){re.escape(area.name)}\s*\[\s*(-?\w+)\s*\]", line):
            definition = (
                rf"(?:#\s*define\s+{index}\s+|\bconst(?:expr)?\b[\w\s]*\b{index}\s*=\s*)"
                r"(\d+)\s*(?:;|$)"
            )
            found = re.fullmatch(r"(-?\d+)", index) or re.search(
                definition, "\n".join(self._lines), re.MULTILINE
            )
            if found:
                yield area.offset + int(found[1]) * area.type.size

    @property
    def _lines(self) -> list[str]:
        return self._symbols.module.source.code_lines
