"""One interrupt stops the run in progress, and every run that was waiting behind it."""

import contextlib
import sys
from collections.abc import Iterator
from time import monotonic
from typing import Any

# A browser holds back a slider's last move until the kernel is idle, so that move arrives a round
# trip after the interrupt. The moves in the kernel's own queue follow each other at once.
_ROUND_TRIP_SECONDS, _QUEUE_SECONDS = 0.5, 0.1

_queue_ends = 0.0


class Stopped(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback, and still skips the cells that were waiting.
        return ["Stopped."]


def shell() -> Any:
    """IPython's, if this is running in one."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def request() -> dict[str, Any]:
    """The notebook's message that is being answered."""
    return getattr(shell(), "parent_header", None) or {}


def is_control_moving() -> bool:
    """Whether that message brings a widget's new value."""
    return bool(request().get("content", {}).get("data", {}).get("method") == "update")


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Also a decorator."""
    global _queue_ends
    try:
        yield
    except Stopped:
        raise
    except KeyboardInterrupt:
        _queue_ends = monotonic() + _ROUND_TRIP_SECONDS
        raise Stopped from None


def stop_if_queued() -> None:
    """Raise if a widget asked for this before the last interrupt."""
    global _queue_ends
    if (now := monotonic()) < _queue_ends and request().get("msg_type") == "comm_msg":
        _queue_ends = max(_queue_ends, now + _QUEUE_SECONDS)
        raise Stopped
