"""A lesson's host code is Python text that defines one function, `launch`."""

import functools
import inspect
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from cuda_pitfalls.errors import CompileError, HostCodeError, NoGpuError, PitfallsError, SetupError

_FILE = "<host code>"


@functools.lru_cache(maxsize=64)
def load(text: str) -> Callable[..., Any]:
    try:
        code = compile(text.removeprefix("\ufeff"), _FILE, "exec")
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        where = f" Line {line}:" if line else ""
        raise CompileError(
            f"The host code is not valid Python.{where} {error.args[0]}.", line
        ) from None
    names: dict[str, Any] = {}
    _blaming_the_line(lambda: exec(code, names))
    if not callable(function := names.get("launch")):
        raise CompileError("The host code must define a function named `launch`.")
    return function  # type: ignore[no-any-return]


def parameter_names(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def call(function: Callable[..., Any], names: Sequence[str], values: Sequence[Any]) -> Any:
    """By position, so that the learner may rename the parameters."""
    try:
        inspect.signature(function).bind(*values)
    except TypeError:
        raise CompileError(f"`launch` must take these parameters: {', '.join(names)}.") from None
    return _blaming_the_line(lambda: function(*values))


def _blaming_the_line(action: Callable[[], Any]) -> Any:
    try:
        return action()
    except (NoGpuError, SetupError):
        raise
    except (Exception, SystemExit) as error:
        lines = [
            line
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == _FILE
        ]
        if not lines:
            raise
        what = (
            str(error) if isinstance(error, PitfallsError) else f"{type(error).__name__}: {error}"
        )
        raise HostCodeError(
            f"The host code stopped at line {lines[-1]}. {what}", lines[-1]
        ) from None
