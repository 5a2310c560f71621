"""The lab, for a kernel that is no lesson's."""

import inspect
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.course.exercise import Exercise, Problem, Version
from cuda_pitfalls.course.knobs import Knob
from cuda_pitfalls.errors import UsageError
from cuda_pitfalls.lab.workbench import Workbench

_RESERVED = ("on", "seed", "version", "path", "overwrite")


def explore(
    path: str | os.PathLike[str],
    launch: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Callable[..., dict[str, Any]] | None = None,
    *,
    tolerance: float = 1e-5,
    on: str = "auto",
    **knobs: Sequence[Any],
) -> Workbench:
    """Each knob is a range, or a list of choices, and starts at its first value.

    The three functions ask for what they need by the names of their parameters: any knob; for
    `inputs`, `rng`; for the other two, what `inputs` returned; for `launch`, `cuda` and the
    kernels.
    """
    for name, values in knobs.items():
        if (
            name in _RESERVED
            or not isinstance(values, range | tuple | list)
            or not values
            or getattr(values, "step", 1) < 0
        ):
            raise UsageError(
                f"The knob `{name}` must be a rising range or a list of choices, and not be named"
                f" {', '.join(_RESERVED)}."
            )
    dials = [
        Knob(name, values if isinstance(values, range) else tuple(values), values[0])
        for name, values in knobs.items()
    ]

    def problem(rng: np.random.Generator, **setting: Any) -> Problem:
        made = _call(inputs, {"rng": rng, **setting}) if inputs else {}
        if not isinstance(made, dict):
            raise UsageError("`inputs` must return a dict from names to values.")
        return Problem(made, _call(reference, setting | made))

    source = Source.from_file(Path(path))
    # The first, the last, and some between: a prime share of the way makes ragged sizes likely.
    trials = [
        {knob.name: knob.values[(len(knob.values) - 1) * share // 97] for knob in dials}
        for share in (0, 7, 31, 59, 97)
    ]
    exercise = Exercise(
        folder=Path(path).parent,
        knobs=dials,
        problem=problem,
        trials=[trial for number, trial in enumerate(trials) if trial not in trials[:number]],
        finding=None,
        tolerance=tolerance,
        starter=Version(source.file_name, source.text, source, launch),
    )
    exercise.compile(exercise.version(source.file_name))
    return Workbench(exercise, on)


def _call(function: Callable[..., Any], known: dict[str, Any]) -> Any:
    parameters = inspect.signature(function).parameters
    if unknown := [
        name
        for name, each in parameters.items()
        if name not in known and each.default is each.empty
    ]:
        raise UsageError(
            f"`{getattr(function, '__name__', 'A function')}` asks for `{unknown[0]}`, and can only"
            f" have: {', '.join(known)}."
        )
    return function(**{name: known[name] for name in parameters if name in known})
