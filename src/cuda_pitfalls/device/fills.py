"""Notes for a cudaMemset whose value seems to be meant for each element, and not each byte."""

import re

import numpy as np

from cuda_pitfalls.device.allocations import Allocation
from cuda_pitfalls.device.context import Context
from cuda_pitfalls.work.calls import call_text

_IDIOMS = (0, -1, 0x3F, 0x7F, 0x80, 0xFF)  # for nothing, for minus one, and for huge numbers
_RULE = "sets each byte, and not each element"


def note_fill(context: Context, allocation: Allocation, value: int) -> None:
    if value in _IDIOMS or not (call := context.call):
        return
    written = call.argument(2 if "2D" in call.name else 1)
    if not -128 <= value <= 255:
        context.findings.add(
            f"{call_text(call)} {_RULE}, so of the value {value} it takes only {value & 0xFF}."
        )
    elif re.fullmatch(r"-?\d+\.\d*f?", written):
        context.findings.add(f"{call_text(call)} {_RULE}, so it cannot give floats of {written}.")
    elif not written.lower().startswith(("0x", "'")):  # who writes so means bytes
        allocation.odd_fill = call, value & 0xFF


def note_use(context: Context, allocation: Allocation) -> None:
    """A launch has just taken it for its `element`."""
    element, fill, allocation.odd_fill = allocation.element, allocation.odd_fill, None
    if fill and element and element.kind in ("i", "u", "f") and element.size in (2, 4, 8):
        call, byte = fill
        held = np.full(element.size, byte, np.uint8).view(f"{element.kind}{element.size}")[0]
        context.findings.add(
            f"{call_text(call)} {_RULE}, so each {element.name} of {allocation.name} held"
            f" {held!s}, and not {byte}."
        )
