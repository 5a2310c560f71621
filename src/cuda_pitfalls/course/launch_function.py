"""A lesson's host code is Python text that defines one function, `launch`."""

import functools
import inspect
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from cuda_pitfalls.course.step_budget import within_budget
from cuda_pitfalls.support.errors import (
    CompileError,
    HostCodeError,
    NoGpuError,
    SetupError,
    in_words,
)

_FILE = "<host code>"


class LaunchFunctionError(CompileError):
    """The text is valid Python, and has no `launch` that can be called."""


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
    _blaming_the_line(exec, code, names)
    if not callable(function := names.get("launch")):
        raise LaunchFunctionError("The host code must define a function named `launch`.")
    return function  # type: ignore[no-any-return]


def asked_for(function: Callable[..., Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """Of `known`, what `function` has parameters for."""
    wanted = inspect.signature(function).parameters
    takes_all = any(each.kind == each.VAR_KEYWORD for each in wanted.values())
    return {name: value for name, value in known.items() if takes_all or name in wanted}


def call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """By position, so that the learner may rename the parameters."""
    try:
        inspect.signature(function).bind(*arguments.values())
    except TypeError:
        names = ", ".join(arguments)
        raise LaunchFunctionError(
            f"`launch` must take these parameters, in order: {names}."
        ) from None
    return _blaming_the_line(function, *arguments.values())


def _blaming_the_line(action: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return within_budget(action, *arguments)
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
        message = f"The host code stopped at line {lines[-1]}. {in_words(error)}"
        raise HostCodeError(message, lines[-1]) from None
