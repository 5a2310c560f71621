"""A picture made of boxes and arrows, before it is drawn."""

from collections.abc import Sequence
from typing import NamedTuple

PICKED, AT_FAULT, FAINT = "*", "!", "~"


def marked(mark: str, applies: object, text: str) -> str:
    return mark + text if applies else text


class Diagram(NamedTuple):
    """Rows of boxes, and arrows between them.

    A row is its label and its boxes, separated by "|". A box that begins with "*" is picked out,
    one with "!" is at fault, one with "~" is faint, and an empty one is a gap. An arrow runs from
    one (row, box) to another.
    """

    caption: str
    rows: Sequence[tuple[str, str]]
    arrows: Sequence[tuple[int, int, int, int]] = ()
