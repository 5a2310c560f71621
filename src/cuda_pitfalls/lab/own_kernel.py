"""The lab, for a kernel that is no lesson's."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from cuda_pitfalls.course.own_exercise import own_exercise
from cuda_pitfalls.lab.interrupts import stoppable
from cuda_pitfalls.lab.workbench import Workbench
from cuda_pitfalls.support.files import given_path


@stoppable()
def explore(
    path: str | os.PathLike[str],
    launch: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Callable[..., dict[str, Any]] | None = None,
    *,
    options: Sequence[str] = (),
    tolerance: float | None = None,
    patience: float = 1,
    on: str = "auto",
    **knobs: Sequence[Any],
) -> Workbench:
    """Each knob is a range, or a list of choices, and starts at its first value.

    The three functions ask for what they need by the names of their parameters: any knob; for
    `inputs`, `rng`; for the other two, what `inputs` returned; for `launch`, `cuda` and the
    kernels. Every run reads the file again. `options` are nvcc's, as in ["-Iinclude", "-DN=64"].
    """
    exercise = own_exercise(
        given_path(path), options, launch, reference, inputs, tolerance, patience, knobs
    )
    exercise.compile(exercise.starter)
    return Workbench(exercise, on)
