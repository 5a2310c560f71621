"""Settings a little below a rule's own, so that a method is not used at one round size alone."""

from collections.abc import Iterator, Sequence

from cuda_pitfalls.course import knobs
from cuda_pitfalls.course.exercise import Exercise, Rule
from cuda_pitfalls.course.knobs import Knob, Setting

_SMALL_DROP, _LARGE_DROP = 0.07, 0.14  # shares of the rule's value
_FEWEST_STEPS = 16  # a smaller value is no size: one step would change the task
_FOR_EDGES = 1.25


def rules_of(exercise: Exercise) -> Iterator[tuple[Setting, Rule]]:
    """Each with its setting. Tiles that are partly empty may cost as much as full ones."""
    for rule in exercise.rules:
        if not rule.loosened:
            continue
        for at in rule.at:
            for name, value in _lowered(exercise.knobs, at):
                setting = knobs.complete(exercise.knobs, at | {name: value})
                yield setting, Rule(rule.loosened(_FOR_EDGES * (at[name] / value) ** 2))


def _lowered(all_knobs: Sequence[Knob], at: Setting) -> Iterator[tuple[str, int]]:
    for knob in all_knobs:
        if knob.name in at and isinstance(values := knob.values, range):
            value, step = at[knob.name], values.step
            if value >= _FEWEST_STEPS * step:
                small, large = (int(value * each / step) | 1 for each in (_SMALL_DROP, _LARGE_DROP))
                lower = (value - drop * step for drop in sorted({1, small + 1, large}))
                yield from ((knob.name, each) for each in lower if each in values)
