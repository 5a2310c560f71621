"""A lesson's host code is Python text that defines one function, `launch`."""

import dis
import functools
import inspect
import io
import tokenize
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

from cuda_pitfalls.support.errors import CompileError

PATH = "<host code>"


class LaunchFunctionError(CompileError):
    """The text is valid Python, and has no `launch` that can be called."""


@functools.lru_cache(maxsize=64)
def compiled(text: str) -> CodeType:
    try:
        return compile(text, PATH, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        where = f" Line {line}:" if line else ""
        quoted = "".join(text.split("\n")[line - 1 : line]).strip() if line else ""
        said = f"The host code is not valid Python.{where} {error.args[0]}"
        raise CompileError(f"{said}, in `{quoted}`." if quoted else f"{said}.", line) from None


def without_comments(text: str) -> str:
    """They become spaces, so that all else keeps its place."""
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            number, column = token.start
            lines[number - 1] = lines[number - 1][:column].ljust(len(lines[number - 1]))
    return "\n".join(lines)


def among(names: Mapping[str, Any]) -> Callable[..., Any]:
    if not callable(function := names.get("launch")):
        raise LaunchFunctionError("The host code must define a function named `launch`.")
    return function  # type: ignore[no-any-return]


def asked_for(function: Callable[..., Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """Of `known`, what `function` has parameters for."""
    wanted = inspect.signature(function).parameters
    takes_all = any(each.kind == each.VAR_KEYWORD for each in wanted.values())
    return {name: value for name, value in known.items() if takes_all or name in wanted}


def names_for(function: Callable[..., Any], starters: list[str], may_be_cupy: bool) -> list[str]:
    """What it is given, by position, so that the learner may rename the starter's parameters.

    Whichever the starter does, it may begin with `cuda`, or leave that out and use CuPy.
    """
    signature, rest = inspect.signature(function), [each for each in starters if each != "cuda"]
    if list(signature.parameters) == starters:
        return starters
    is_cuda_likely = "cuda" in signature.parameters or not may_be_cupy
    for names in (["cuda", *rest], rest)[:: 1 if is_cuda_likely else -1]:
        try:
            signature.bind(*names)
        except TypeError:
            continue
        if "cuda" in names or not is_cuda_likely:
            return names
    raise LaunchFunctionError(
        f"`launch` must take these parameters, in order: {', '.join(starters)}."
    )


def uses_host(function: Callable[..., Any], names: list[str]) -> bool:
    """CuPy code may keep the starter's first line, with a `cuda` that it never uses."""
    if "cuda" not in names:
        return False
    code, position = getattr(function, "__code__", None), names.index("cuda")
    if not inspect.isfunction(function) or not code or position >= code.co_argcount:
        return True
    return _mentions(code, code.co_varnames[position])


@functools.lru_cache(maxsize=64)
def _mentions(code: CodeType, name: str) -> bool:
    used = (each.argval for each in dis.get_instructions(code) if each.opcode in dis.haslocal)
    return name in code.co_cellvars or any(
        name in each if isinstance(each, tuple) else name == each for each in used
    )


@functools.lru_cache(maxsize=64)
def imports_cupy(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return any(name.startswith("cupy") for name in code.co_names) or any(map(imports_cupy, inner))
