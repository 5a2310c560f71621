"""Stops host code that does not end. Its steps are counted, so no verdict depends on a clock.

A step is a line of the learner's Python. What that calls in a library has a fixed price.
"""

import dis
import functools
import sys
import sysconfig
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from cuda_pitfalls.hosts.host import Host

STEPS = 4_000_000
_PER_OWN_CALL, _PER_CALL = 2, 30
_PRICES = {"get_last_error": 200, "synchronize": 400}  # of the calls to `cuda` that do work
PER_CUPY_CALL = 200  # that reaches the device
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1]),
)


class EndlessError(Exception):
    """Its arguments are the file and the line of the loop."""


class _Running(threading.local):
    budget: "_Budget | None" = None


_running = _Running()


def within_budget(action: Callable[..., Any], *arguments: Any) -> Any:
    budget, outer = _Budget(sys._getframe()), _running.budget
    given = [_Untraced(each) if isinstance(each, Host) else each for each in arguments]
    _running.budget = budget
    budget.start()
    try:
        returned = action(*given)
    except _Spent:
        pass
    finally:
        budget.stop()
        _running.budget = outer
    if budget.loop:  # even if the host code caught it, and went on to its end
        raise EndlessError(*budget.loop)
    return returned


def is_counting() -> bool:
    """Whether the learner's code runs now, and neither the device nor a debugger."""
    return _running.budget is not None and sys.gettrace() is _running.budget.on_call


def untraced(function: Callable[..., Any], price: int) -> Callable[..., Any]:
    """For calls of the device, which would take twice as long under a tracer."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if not (budget := _running.budget):
            return function(*arguments, **options)
        was_tracing = budget.is_running and budget.pause()
        try:
            budget.left -= price
            return function(*arguments, **options)
        finally:
            if was_tracing:
                budget.start()

    return call


class _Spent(BaseException):
    """Python stops tracing when a tracer raises, so a bare `except:` would end the count too."""

    def __init__(self, when_caught: Callable[[], None]) -> None:
        self._when_caught = when_caught

    def __del__(self) -> None:
        self._when_caught()


@functools.cache
def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES)


@functools.lru_cache(maxsize=256)
def _jumps_to_itself(code: CodeType) -> bool:
    """As `while True: pass` does, which never begins a new line."""
    jumps = (each for each in dis.get_instructions(code) if each.opname == "JUMP_BACKWARD")
    return any(each.argval == each.offset for each in jumps)


class _Budget:
    """A tracer, which passes every event on to a debugger's or coverage's."""

    def __init__(self, root: FrameType) -> None:
        self.loop: tuple[str, int] | None = None
        self._root: FrameType | None = root
        self.left, self._near = STEPS, STEPS // 10  # the loop to blame runs in the last tenth
        self._previous: Any = sys.gettrace()
        self._theirs: dict[FrameType, Any] = {}  # the previous tracer's, by frame
        self._first_lines: dict[FrameType, int] = {}  # near the end
        self.on_call, self._on_line = self._call, self._line  # bound once, to be told by identity

    @property
    def is_running(self) -> bool:
        return self._root is not None

    def start(self) -> None:
        sys.settrace(self.on_call)

    def pause(self) -> bool:
        """Says whether it was tracing. It is not, once `breakpoint()` has begun to."""
        if is_tracing := sys.gettrace() in (self.on_call, None):
            sys.settrace(self._previous)
        return is_tracing

    def stop(self) -> None:
        self.pause()
        self._root = None
        while self._theirs:  # these ended while nothing was traced
            frame, theirs = self._theirs.popitem()
            theirs(frame, "return", None)
        self._first_lines.clear()

    def _call(self, frame: FrameType, event: str, argument: Any) -> Any:
        theirs, is_resumed = None, frame.f_trace is self._on_line
        if self._previous:
            theirs = self._previous(frame, event, argument)
            self._previous = sys.gettrace() and self._previous  # a debugger may have left
            self.start()  # coverage puts itself back
        caller: Any = frame.f_back
        if caller is self._root:
            is_own = frame.f_code is not _Budget.stop.__code__
        elif is_own := caller is not None and caller.f_trace is self._on_line:
            is_own = not _is_library(frame.f_globals.get("__file__") or "")
            self.left -= _PER_OWN_CALL if is_own else _PER_CALL
        if not is_own:
            return theirs
        if not is_resumed and _jumps_to_itself(frame.f_code):
            frame.f_trace_opcodes = True
        if theirs:
            self._theirs[frame] = theirs
        return self._on_line

    def _line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._theirs and event != "opcode" and (theirs := self._theirs.pop(frame, None)):
            following = theirs(frame, event, argument)
            if event != "return":
                self._theirs[frame] = following or theirs
        if event in ("line", "opcode"):
            self.left -= 1
            if self.left < self._near:
                self._near_the_end(frame)
        return self._on_line

    def _near_the_end(self, frame: FrameType) -> None:
        lines = self._first_lines
        lines[frame] = min(lines.get(frame, frame.f_lineno), frame.f_lineno)
        if self.left < 0:
            looping = next(each for each in self._stack(frame) if each in lines)
            self.loop = self.loop or (looping.f_code.co_filename, lines[looping])
            raise _Spent(functools.partial(self._resume, self._stack(frame)))

    def _stack(self, frame: FrameType | None) -> list[FrameType]:
        """The learner's frames, outermost first."""
        if frame is None or frame is self._root:
            return []
        return [*self._stack(frame.f_back), frame]

    def _resume(self, frames: list[FrameType]) -> None:
        if self.is_running:
            for frame in frames:
                frame.f_trace = self._on_line
            self.start()


class _Untraced:
    """Stands for `cuda`."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def __getattr__(self, name: str) -> Any:
        if callable(found := getattr(self._host, name)):
            setattr(self, name, found := untraced(found, _PRICES.get(name, 0)))
        return found
