"""A function's stack frame. The compiler makes it one array; the checks need each variable."""

import bisect

from cuda_pitfalls.compiler.debug_info import UNKNOWN
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.simulator.translate.ops import Fixed
from cuda_pitfalls.simulator.translate.symbols import Area, Symbols, region_of
from cuda_pitfalls.support.rounding import round_up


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
        whole = Area("a temporary", UNKNOWN, variable.size, start)
        self._arrays[variable.name] = whole, named

    def area_at(self, name: str, offset: int) -> Area:
        """Outside the frame, the nearest."""
        whole, named = self._arrays[name]
        offset += whole.offset

        def gap(area: Area) -> int:
            return max(area.offset - offset, offset - (area.offset + area.size - 1), 0)

        if gap(whole):
            return min(named, key=gap, default=whole)
        begun = bisect.bisect_right(named, offset, key=lambda area: area.offset)
        return named[begun - 1] if begun and not gap(named[begun - 1]) else whole

    def address(self, name: str, offset: int) -> Fixed:
        area = self.area_at(name, offset)
        offset += self._arrays[name][0].offset
        if area not in self._origins:
            self._origins[area] = self._symbols.add_local(area)
        return self._origins[area]._replace(value=self._origins[area].value + offset)

    def regions(self) -> dict[int, Area]:
        """Those that the function has named."""
        return {region_of(origin.value)[1]: area for area, origin in self._origins.items()}
