"""Turns whatever goes wrong in a `lesson.py` into one message, with the line to blame."""

import ast
import contextlib
import dataclasses
import difflib
import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FrameType

from cuda_pitfalls.support.errors import LessonError, PitfallsError, UsageError, in_words

TEXT = "__text__"  # the name under which a lesson's module holds its own source


class FieldError(UsageError):
    """A wrong value of one keyword, in a call that may span many lines."""

    def __init__(self, field: str, complaint: str) -> None:
        super().__init__(f"`{field}` {complaint}")
        self.field = field


def at(path: Path | str, line: int | None, message: str) -> LessonError:
    return LessonError(f"{path}, line {line}: {message}" if line else f"{path}: {message}")


def in_function(function: Callable[..., object], message: str) -> LessonError:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return at(code.co_filename, code.co_firstlineno, message) if code else LessonError(message)


def require(holds: object, field: str, complaint: str) -> None:
    if not holds:
        raise FieldError(field, complaint)


def require_list(values: object, kind: type, field: str, what: str) -> None:
    is_list = type(values) in (list, tuple)
    holds = is_list and isinstance(values, Iterable) and all(isinstance(v, kind) for v in values)
    require(holds, field, f"must be a list of {what}.")


def compiled(path: Path, content: bytes) -> CodeType:
    try:
        return compile(content, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        raise at(path, line, f"This is not valid Python: {error.args[0]}.") from None


@contextlib.contextmanager
def blamed(passing: type[BaseException] | tuple[()] = PitfallsError) -> Iterator[None]:
    """An error that is `passing` is about the learner's version, though a rule ran that."""
    try:
        yield
    except passing:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        own = [each for each in frames if TEXT in each[0].f_globals]
        if not own or isinstance(error, LessonError | MemoryError):
            raise
        frame, line = own[-1]
        raise at(frame.f_code.co_filename, *_spot(frame, line, error)) from None


def _spot(frame: FrameType, line: int, error: BaseException) -> tuple[int, str]:
    """Python gives the line on which a call begins. That of the keyword at fault is better."""
    nodes = ast.walk(ast.parse(frame.f_globals[TEXT]))
    for call in (each for each in nodes if isinstance(each, ast.Call) and each.lineno == line):
        fields = _fields_for(call, frame)
        for keyword in call.keywords:
            if isinstance(error, FieldError) and keyword.arg == error.field:
                return keyword.lineno, str(error)
            if isinstance(error, TypeError) and fields and keyword.arg not in (None, *fields):
                near = difflib.get_close_matches(str(keyword.arg), fields, 1)
                advice = f"Is it `{near[0]}`?" if near else f"There are: {', '.join(fields)}."
                return keyword.lineno, f"There is no field named `{keyword.arg}`. {advice}"
    return line, in_words(error)


def _fields_for(call: ast.Call, frame: FrameType) -> list[str]:
    """Of the dataclass that it makes, or that it copies with `replace`."""
    for node in (call.func, *call.args[:1]):
        named = frame.f_globals.get(node.id) if isinstance(node, ast.Name) else None
        if dataclasses.is_dataclass(named):
            return [each.name for each in dataclasses.fields(named)]
        if named is not dataclasses.replace:
            break
    return []
