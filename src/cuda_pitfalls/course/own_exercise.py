"""An exercise made from the learner's own file and functions."""

import inspect
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.course import host_code
from cuda_pitfalls.course.exercise import Exercise, Problem, Version
from cuda_pitfalls.course.knobs import Knob, Setting
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.errors import UsageError
from cuda_pitfalls.results import Options

_RESERVED = ("on", "seed", "version", "path", "overwrite", "rng", "cuda")
# The first value of each knob, the last, and some between, in 97ths: ragged sizes are likely.
_SHARES, _WHOLE_WAY = (0, 7, 31, 59, 97), 97


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnExercise(Exercise):
    """Its one version is the file, as that is now."""

    file_name: str
    launch: Callable[..., Any]
    patience: float

    @property
    def is_about_host_code(self) -> bool:
        return False

    @property
    def starter_name(self) -> str:
        return self.file_name

    @property
    def starter_host(self) -> Callable[..., Any]:
        return self.launch

    def version_names(self) -> list[str]:
        return [self.file_name]

    def read_version(self, name: str) -> Version:
        return self.with_kernel(Source.from_file(self.folder / name), name)

    def run_at(self, version: Version, setting: Setting, options: Options) -> Result:
        return super().run_at(version, setting, replace(options, patience=self.patience))


def own_exercise(
    path: Path,
    launch: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Callable[..., dict[str, Any]] | None,
    tolerance: float | None,
    patience: float,
    choices: Mapping[str, Sequence[Any]],
) -> OwnExercise:
    functions = {"launch": launch, "reference": reference}
    for name, function in (functions if inputs is None else functions | {"inputs": inputs}).items():
        if not callable(function):
            raise UsageError(f"`{name}` must be a function, not {type(function).__name__}.")
    if tolerance is not None and not (isinstance(tolerance, numbers.Real) and tolerance >= 0):
        raise UsageError(f"`tolerance` must be a number, 0 or more, not {tolerance!r:.60}.")

    def problem(rng: np.random.Generator, **setting: Any) -> Problem:
        made = _call(inputs, {"rng": rng, **setting}) if inputs else {}
        if not isinstance(made, dict):
            raise UsageError("`inputs` must return a dict from names to values.")
        # A reference that works in place would otherwise hand the kernel its answer.
        arrays = {name: each.copy() for name, each in made.items() if isinstance(each, np.ndarray)}
        return Problem(made, _call(reference, setting | made | arrays))

    knobs = [_knob(name, values) for name, values in choices.items()]
    return OwnExercise(
        folder=path.absolute().parent,
        file_name=path.name,
        launch=launch,
        knobs=knobs,
        problem=problem,
        trials=_trials(knobs),
        finding=None,
        tolerance=tolerance,
        patience=patience,
    )


def _knob(name: str, values: Sequence[Any]) -> Knob:
    if name in _RESERVED:
        raise UsageError(f"A knob cannot have one of these names: {', '.join(_RESERVED)}.")
    if isinstance(values, range) and values and values.step > 0:
        return Knob(name, values, values[0])
    if isinstance(values, tuple | list) and values:
        return Knob(name, tuple(values), values[0])
    raise UsageError(f"The knob `{name}` must be a rising range or a list of choices.")


def _trials(knobs: Sequence[Knob]) -> list[Setting]:
    places = (
        tuple((len(knob.values) - 1) * share // _WHOLE_WAY for knob in knobs) for share in _SHARES
    )
    return [
        {knob.name: knob.values[index] for knob, index in zip(knobs, indices, strict=True)}
        for indices in dict.fromkeys(places)
    ]


def _call(function: Callable[..., Any], known: dict[str, Any]) -> Any:
    for name, each in inspect.signature(function).parameters.items():
        if name not in known and each.default is each.empty and each.kind != each.VAR_KEYWORD:
            asker = getattr(function, "__name__", "A function")
            raise UsageError(f"`{asker}` asks for `{name}`, and can only have: {', '.join(known)}.")
    return function(**host_code.asked_for(function, known))
