"""Where in the learner's code something happened."""

from typing import NamedTuple, Protocol


class Place(NamedTuple):
    """A line of the learner's code."""

    file: str  # "" for their main file
    line: int


def line_text(place: Place | None) -> str:
    if place is None:
        return "an unknown line"
    return f"line {place.line} of {place.file}" if place.file else f"line {place.line}"


class Call(Protocol):
    """One that a program made. Its line may cost time to find, so ask only for a message."""

    @property
    def name(self) -> str: ...

    @property
    def place(self) -> Place | None: ...

    @property
    def callers(self) -> tuple[Place, ...]:
        """The lines through which it came to its place, the nearest first."""

    def argument(self, position: int) -> str:
        """As the learner wrote it, less casts and `&`; "" if that is not known."""


def call_text(call: Call) -> str:
    return f"{call.name} at {line_text(call.place)}"
