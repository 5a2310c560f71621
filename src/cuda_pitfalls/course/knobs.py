"""The settings that a learner can change."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cuda_pitfalls.support.errors import UsageError

Setting: TypeAlias = dict[str, Any]
_RESERVED = ("on", "seed", "version", "path", "overwrite", "rng", "cuda")


@dataclass(frozen=True)
class Knob:
    name: str
    values: range | tuple[Any, ...]
    default: Any
    is_open: bool = False  # a fix must hold past the slider's top too

    def __post_init__(self) -> None:
        if self.name in _RESERVED:
            raise UsageError(f"A knob cannot have one of these names: {', '.join(_RESERVED)}.")
        if not self.values:
            raise UsageError(f"The knob `{self.name}` has no values.")
        self.checked(self.default)

    def checked(self, value: Any) -> Any:
        if not isinstance(self.values, range):
            for option in self.values:
                if option is value or _are_equal(option, value):
                    return option
            allowed = "one of " + ", ".join(map(repr, self.values))
        elif isinstance(value, numbers.Integral) and int(value) in self.values:
            return int(value)
        else:
            allowed = f"a whole number from {self.values[0]:,} to {self.values[-1]:,}"
            if self.values.step > 1:
                allowed += f" in steps of {self.values.step}"
        raise UsageError(f"The knob `{self.name}` must be {allowed}, not {value!r:.60}.")


def _are_equal(one: Any, other: Any) -> bool:
    answer = one == other  # an array would answer for each of its elements
    return isinstance(answer, bool | np.bool_) and bool(answer)


def slider(name: str, low: int, high: int, default: int, step: int = 1) -> Knob:
    return Knob(name, range(low, high + 1, step), default)


def size(name: str, low: int, high: int, default: int) -> Knob:
    """A slider for something that has no largest value."""
    return Knob(name, range(low, high + 1), default, is_open=True)


def choice(name: str, default: Any, *others: Any) -> Knob:
    return Knob(name, (default, *others), default)


def complete(knobs: Sequence[Knob], given: Mapping[str, Any]) -> Setting:
    names = [knob.name for knob in knobs]
    if unknown := [name for name in given if name not in names]:
        raise UsageError(
            f"There is no knob named {unknown[0]!r}. The knobs are: {', '.join(names) or 'none'}."
        )
    return {knob.name: knob.checked(given.get(knob.name, knob.default)) for knob in knobs}


def spelled(setting: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in setting.items())
