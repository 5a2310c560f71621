"""A note for a time that the host takes of a launch, with no wait for it."""

import itertools
import math
from dataclasses import dataclass

from cuda_pitfalls.device.accounts import operation_text
from cuda_pitfalls.device.context import Context
from cuda_pitfalls.device.order import Operation
from cuda_pitfalls.work.calls import Call, Place, line_text


@dataclass
class _EarlyReading:
    call: Call
    launch: Operation  # issued since the reading before, and not waited for
    begins_a_time: bool = False  # as after a launch that only warms up


class Clocks:
    """Only what follows a reading tells whether it ends a time or begins one."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._read_at = math.inf
        self._early: _EarlyReading | None = None

    def on_read(self, call: Call) -> None:
        if self._early and not self._early.begins_a_time:
            self.report()
        order, since = self._context.order, self._read_at
        recent = (
            each
            for stream in order.busy
            for each in itertools.takewhile(lambda it: it.issued > since, reversed(stream.unknown))
        )
        launch = next((each for each in recent if each.what == "launch"), None)
        self._early, self._read_at = _EarlyReading(call, launch) if launch else None, order.now

    def on_launch(self) -> None:
        if self._early and self._early.launch.known_at == math.inf:
            self._early.begins_a_time = True

    def report(self) -> None:
        if early := self._early:
            self._context.findings.add(
                f"The host read its clock at {line_text(_parting(early.call, early.launch.call))}"
                f" without having waited for {operation_text(early.launch)}. A time that ends there"
                " leaves out the kernel's work: call cudaDeviceSynchronize first, or time with"
                " events."
            )


def _parting(call: Call, other: Call | None) -> Place | None:
    """Where the way to `call` leaves that to `other`, so not a line within a timer's helper."""
    own, others = ([*reversed(each.callers), each.place] if each else [] for each in (call, other))
    return next((a for a, b in zip(own, others, strict=False) if a != b), call.place)
