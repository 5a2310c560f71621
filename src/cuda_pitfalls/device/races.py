"""Two operations that touch the same byte, one writing, with no order between them, are a race."""

from collections.abc import Iterable
from typing import NamedTuple

from cuda_pitfalls.device.order import Operation, Order, Stream
from cuda_pitfalls.work.plan import Memory
from cuda_pitfalls.work.touches import WRITE, Touch

_RECENT = 8  # how far back a repeat of a touch is looked for
_TIDY_EVERY = 256


class Side(NamedTuple):
    operation: Operation
    touch: Touch


class Race(NamedTuple):
    earlier: Side  # as they were issued
    later: Side
    byte: int


class Races:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._kept: dict[Memory, dict[Stream, list[Side]]] = {}
        self.found: dict[object, tuple[Race, int]] = {}  # an example, and how many there were

    @property
    def keeps_any(self) -> bool:
        return bool(self._kept)

    def add(self, operation: Operation, touches: Iterable[Touch]) -> None:
        """Of an operation that has just run, which is so before none that has run already."""
        for touch in touches:
            side, by_stream = Side(operation, touch), self._kept.setdefault(touch.memory, {})
            for stream, kept in by_stream.items():
                if stream is not operation.stream:
                    self._compare(side, kept)
            self._keep(side, by_stream.setdefault(operation.stream, []))

    def clear(self) -> None:
        """For when the host has waited for everything."""
        self._kept.clear()

    def _compare(self, side: Side, kept: list[Side]) -> None:
        for other in reversed(kept):
            if other.operation.is_before(side.operation):
                return
            if side.touch.kind == other.touch.kind != WRITE:
                continue
            if (byte := side.touch.intervals.first_shared(other.touch.intervals)) is not None:
                earlier, later = sorted((side, other), key=lambda each: each.operation.issued)
                key = earlier.operation.call, later.operation.call
                race, count = self.found.get(key, (Race(earlier, later, byte), 0))
                is_new = (earlier.operation, later.operation) != tuple(
                    s.operation for s in race[:2]
                )
                self.found[key] = race, count + (is_new or count == 0)
                return

    def _keep(self, side: Side, kept: list[Side]) -> None:
        # What races with a touch also races with a later repeat of it.
        for place in range(max(len(kept) - _RECENT, 0), len(kept)):
            operation, touch = kept[place]
            if operation.call is not side.operation.call or touch.kind != side.touch.kind:
                continue
            if touch.intervals.is_same(side.touch.intervals):
                del kept[place]
                break
        kept.append(side)
        if len(kept) % _TIDY_EVERY == 0:
            oldest = self._order.oldest_pending()
            horizon = oldest.issued if oldest else self._order.now + 1
            kept[:] = [each for each in kept if each.operation.known_at > horizon]
