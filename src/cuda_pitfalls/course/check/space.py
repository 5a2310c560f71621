"""The settings that a search can try. A point is one of them, as an index for each knob."""

import bisect
import itertools
import math
import numbers
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from cuda_pitfalls.course.knobs import Knob, Setting
from cuda_pitfalls.work.card import Card

Point: TypeAlias = tuple[int, ...]

REACH = 2**30  # how far a knob with no true top is followed
_DRAWN_PAST = 16  # times its top, with the other knobs at random
_FEW = 64  # every value of a slider this short is notable
_MOST_NAMED = 6  # the largest numbers in a text are owed a run on each side
_RELATED = 12  # a value at which two knobs are made to meet
_SMALLEST, _MOST_CORNERS = 32, 256  # settings
_SMALL = range(2, 8)
_POWERS_OF_TWO = [2**power for power in range(3, 32)]  # a warp, each usual block, a grid's height
_POWER = re.compile(r"\b(\d{1,2})[uUlL]*\s*(\*\*|<<)\s*(\d{1,2})\b")
_LITERAL = re.compile(r"(?<![\w.])(0x[\da-f]{1,16}|\d[\d_]{0,24})[ul]*(?![\w.])", re.IGNORECASE)


def numbers_in(code: str) -> set[int]:
    """Code tends to fail beside the numbers that it names."""
    digits = (each.replace("_", "").lower() for each in _LITERAL.findall(code))
    powers = (
        int(base) ** int(power) if operator == "**" else int(base) << int(power)
        for base, operator, power in _POWER.findall(code)
    )
    return {*(int(each, 16 if "x" in each else 10) for each in digits), *powers}


def held_at_once(card: Card) -> set[int]:
    """In blocks of each usual size, and in threads."""
    blocks = {card.resident_blocks(2**power) for power in range(5, 11)}
    return {*blocks, card.multiprocessors * card.threads_per_multiprocessor}


class Axis:
    """One knob's values, smallest first. Those after `top` lie past its slider."""

    def __init__(self, knob: Knob, sizes: Iterable[int], named: Iterable[int]) -> None:
        self.knob, self.top = knob, len(knob.values) - 1
        self.values: Sequence[Any] = knob.values
        self.is_slider = isinstance(knob.values, range)
        self.notable = list(range(self.top + 1)) if self.top < _FEW or not self.is_slider else []
        self.owed = {self.top}  # what must be tried if it can be
        self.has_numbers = self.is_slider or all(isinstance(v, numbers.Real) for v in knob.values)
        if not isinstance(knob.values, range):
            self.values = sorted(knob.values) if self.has_numbers else knob.values
            return
        if knob.is_open:
            self.values = range(knob.values.start, REACH, knob.values.step)
        # Beside the top stands a ragged size: just below it or, if there is no true top, past it.
        ragged = self.top + (self.top // 8 | 1 if knob.is_open else -1)
        inside = sorted(each for each in named if _SMALL.stop <= each <= self.values[-1])
        beside = {
            at + side
            for at in (bisect.bisect_left(self.values, each) for each in inside[-_MOST_NAMED:])
            for side in ((-1, 0, 1) if at <= self.top else (1,))
        }
        self.owed |= {ragged, *beside}
        near = {
            bisect.bisect_left(self.values, each) + side
            for each in (*_SMALL, *_POWERS_OF_TWO, *sizes, *named, knob.values[-1])
            for side in (-1, 0, 1)
        }
        self.notable = self.notable or sorted(each for each in near if 0 <= each <= self.top)

    @property
    def extremes(self) -> Sequence[int]:
        return sorted({0, self.top}) if self.is_slider else range(self.top + 1)

    def ladder(self) -> Iterator[int]:
        """Ever longer steps, so that each tells what the next will cost; or every choice."""
        if not self.is_slider:
            yield from range(1, self.top + 1)
            return
        steps = {1, 2, *(4**power for power in range(2, len(self.values).bit_length() // 2 + 1))}
        kept = (each for each in steps if not self.top / 2 < each < 2 * self.top)
        rungs = {*kept, *self.owed}
        yield from sorted(each for each in rungs if 0 < each < len(self.values))

    def index_of(self, value: Any) -> int:
        if isinstance(self.values, range):
            return min(bisect.bisect_left(self.values, value), len(self.values) - 1)
        option = self.knob.checked(value)
        return next(index for index, each in enumerate(self.values) if each is option)

    def nearest(self, number: float) -> int:
        return min(bisect.bisect_left(self.values, number), self.top)

    def draw(self, rng: random.Random) -> int:
        """Small values are cheap, and most faults show there."""
        way = rng.random()
        if way < 0.4 or not self.is_slider:
            return rng.choice(self.notable)
        if way < 0.5 and self.knob.is_open:
            return int(self.top * _DRAWN_PAST ** rng.random())
        if way < 0.6:
            return rng.choice(self.extremes)
        return int((self.top + 2) ** rng.random()) - 1 if way < 0.85 else rng.randint(0, self.top)


class Space:
    def __init__(self, knobs: Sequence[Knob], cards: Iterable[Card], code: str) -> None:
        sizes, named = set[int]().union(*map(held_at_once, cards)), numbers_in(code)
        self.axes = [Axis(knob, sizes, named) for knob in knobs]
        self.lowest: Point = (0,) * len(knobs)
        self._counting = [knob for knob, axis in enumerate(self.axes) if axis.has_numbers]
        self.size = math.prod(axis.top + 1 for axis in self.axes)

    def setting(self, point: Point) -> Setting:
        return {axis.knob.name: axis.values[at] for axis, at in zip(self.axes, point, strict=True)}

    def point(self, setting: Setting) -> Point:
        """A knob that is not given has its default."""
        return tuple(
            axis.index_of(setting.get(axis.knob.name, axis.knob.default)) for axis in self.axes
        )

    def is_past_a_slider(self, point: Point) -> bool:
        return any(at > axis.top for axis, at in zip(self.axes, point, strict=True))

    def smallest(self) -> list[Point]:
        """Every combination of each knob's first few values, and where two knobs meet."""
        few = min(int(_SMALLEST ** (1 / max(len(self.axes), 1))), _SMALL.stop)
        points = list(itertools.product(*(range(axis.top + 1)[:few][::-1] for axis in self.axes)))
        for knob, other in itertools.permutations(self._counting, 2):
            start = moved(points[0], other, self.axes[other].nearest(_RELATED))
            points += (self._related(start, knob, other, *way) for way in ((1, 0), (2, 1)))
        return list(dict.fromkeys(points))

    def notable(self) -> list[tuple[int, int]]:
        """Each as a knob's number, and an index."""
        return [(knob, at) for knob, axis in enumerate(self.axes) for at in axis.notable]

    def pairs_of_extremes(self, others: int = 0) -> Iterator[Point]:
        """With all other knobs at the index `others`."""
        start = tuple(min(others, axis.top) for axis in self.axes)
        for (one, first), (other, second) in itertools.combinations(enumerate(self.axes), 2):
            for at, other_at in itertools.product(first.extremes[1:], second.extremes[1:]):
                yield moved(moved(start, one, at), other, other_at)

    def corners(self) -> Iterator[Point]:
        ends = ({0, axis.top} for axis in self.axes)
        return itertools.islice(itertools.product(*ends), _MOST_CORNERS)

    def draw(self, rng: random.Random) -> Point:
        point = tuple(axis.draw(rng) for axis in self.axes)
        if len(self._counting) < 2 or rng.random() < 0.75:
            return point
        knob, other = rng.sample(self._counting, 2)
        return self._related(
            point, knob, other, rng.choice((1, 1, 2, 3)), rng.choice((-1, 0, 0, 1))
        )

    def _related(self, point: Point, knob: int, other: int, times: int, plus: int) -> Point:
        """With `knob` at a multiple of `other`, or beside one."""
        value = times * self.axes[other].values[point[other]] + plus
        return moved(point, knob, self.axes[knob].nearest(value))


def moved(point: Point, knob: int, to: int) -> Point:
    return (*point[:knob], to, *point[knob + 1 :])
