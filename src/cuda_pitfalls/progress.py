"""One line that tells the learner what they are waiting for."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

QUIET_SECONDS = 0.4

Listener = Callable[[str], object]


def say(text: str, end: str = "\n") -> None:
    # A notebook paints standard error red, which looks like a failure.
    print(text, end=end, file=sys.stdout if "ipykernel" in sys.modules else sys.stderr, flush=True)


def _print_in_place(text: str) -> None:
    say(f"\r{text:<79}", end="" if text else "\r")


_listener: ContextVar[Listener] = ContextVar("listener", default=_print_in_place)


@contextlib.contextmanager
def sent_to(listener: Listener) -> Iterator[None]:
    """Send progress to `listener`, not to standard error. An empty text clears the line."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextlib.contextmanager
def line(after: float = QUIET_SECONDS) -> Iterator[Callable[[str], bool]]:
    """A function that shows its text now and then, from `after` seconds on, and says if it did."""
    due, shown = time.monotonic() + after, False

    def show(text: str) -> bool:
        nonlocal due, shown
        if is_due := time.monotonic() >= due:
            due, shown = time.monotonic() + QUIET_SECONDS, True
            _listener.get()(text)
        return is_due

    try:
        yield show
    finally:
        if shown:
            _listener.get()("")
