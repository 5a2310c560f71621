"""Why a run is slow, as far as counting can tell: its memory traffic, line by line."""

from collections import defaultdict
from dataclasses import dataclass

from cuda_pitfalls.device.traffic import Traffic, in_units
from cuda_pitfalls.work.calls import Place, line_text
from cuda_pitfalls.work.plan import WARP_SIZE

_HEAD = ("where", "access", "requests", "per request", "best possible", "idle lanes")


@dataclass(frozen=True)
class LineCost:
    """A request is one access by one warp."""

    file: str
    line: int | None
    verb: str
    variable: str
    is_shared: bool
    requests: int
    cost: int  # sectors of global memory, or passes over the banks of shared memory
    least: int
    idle_lanes: int

    def cells(self) -> tuple[str, ...]:
        return (
            line_text(Place(self.file, self.line)) if self.line else "a library",
            f"{self.verb} {self.variable}",
            f"{self.requests:,}",
            in_units(self.cost / self.requests, self.is_shared),
            f"{self.least / self.requests:.3g}",
            f"{self.idle_lanes / (WARP_SIZE * self.requests):.0%}",
        )


class Costs(list[LineCost]):
    @classmethod
    def of(cls, instructions: list[Traffic]) -> "Costs":
        lines: dict[tuple[str, int | None, str, str, bool], list[Traffic]] = defaultdict(list)
        for each in instructions:
            lines[each.file, each.line, each.verb, each.variable, each.is_shared].append(each)
        return cls(
            LineCost(
                *key,
                sum(each.requests for each in group),
                sum(each.cost for each in group),
                sum(each.least for each in group),
                sum(each.idle_lanes for each in group),
            )
            for key, group in lines.items()
        )

    def __repr__(self) -> str:
        if not self:
            return "On the simulator, no kernel touched global or shared memory."
        rows = [_HEAD, *(each.cells() for each in self)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join(["Counted on the simulator:", *lines, self._verdict()])

    def _verdict(self) -> str:
        worst = max(self, key=lambda each: each.cost - each.least)
        if worst.cost <= worst.least:
            return "No request costs more than it must."
        cause = "lanes meet in one bank" if worst.is_shared else "lanes touch scattered places"
        where, access, *_ = worst.cells()
        return f"Most is wasted where {where} {access}: its {cause}."

    def _repr_pretty_(self, printer: object, _: bool) -> None:
        """IPython would show it as any other list."""
        printer.text(repr(self))  # type: ignore[attr-defined]
