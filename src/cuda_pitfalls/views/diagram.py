"""Draws a `Diagram` as a table, whose text wraps and keeps its size in a narrow window."""

import itertools
import re
from html import escape

from cuda_pitfalls.explain.diagram import AT_FAULT, FAINT, PICKED, Diagram
from cuda_pitfalls.views import markup

_KINDS = {PICKED: "picked", AT_FAULT: "at-fault", FAINT: "ghost", "": "plain"}
_LETTER, _PADDING, _SIDEWAYS = 7.4, 8, 22  # pixels
_NARROW, _ROOMY, _FEWEST_LETTERS = 540, 1.3, 3


def _split(box: str) -> tuple[str, str]:
    return (box[0], box[1:]) if box[:1] in (PICKED, AT_FAULT, FAINT) else ("", box)


def _width(texts: list[str], breaks: str) -> float:
    """That the longest piece needs."""
    pieces = (piece for text in texts for piece in re.split(breaks, text))
    return max(_FEWEST_LETTERS, *map(len, pieces)) * _LETTER + _PADDING


def _shares(least: list[float], most: list[float]) -> list[float]:
    """Each column has room for its words in a narrow window, and more if its lines are long."""
    spare = max(_NARROW - sum(least), 0) / max(sum(most) - sum(least), 1)
    widths = [low + min(spare, 1) * (high - low) for low, high in zip(least, most, strict=True)]
    return [each / sum(widths) for each in widths]


def html(diagram: Diagram) -> str:
    rows = [[_split(box) for box in boxes.split("|")] for _, boxes in diagram.rows]
    labels = [label for label, _ in diagram.rows]
    columns = [[text for _, text in each] for each in itertools.zip_longest(*rows, fillvalue="  ")]
    sideways = {
        (row, max(box, to_box)): "→" if box < to_box else "←"
        for row, box, to_row, to_box in diagram.arrows
        if row == to_row
    }
    gap = _SIDEWAYS if sideways else 0
    least, most = (
        [_width(labels, separator) * any(labels)]
        + [_width(each, separator) + gap * (n > 0) for n, each in enumerate(columns)]
        for separator in (r"\s|(?=\[)", "\n")
    )
    shares = _shares(least, most)
    centres = [sum(shares[: n + 1]) + shares[n + 1] / 2 for n in range(len(columns))]
    body = "".join(f'<col style="width:{each:.2%}">' for each in shares)
    for number, (label, row) in enumerate(zip(labels, rows, strict=True)):
        boxes = (
            _box(mark, text, sideways.get((number, n), "")) for n, (mark, text) in enumerate(row)
        )
        body += f"<tr><th>{escape(label)}</th>{''.join(boxes)}</tr>"
        arrows = "".join(
            _arrow(centres[box], centres[to_box], row < to_row)
            for row, box, to_row, to_box in diagram.arrows
            if {row, to_row} == {number, number + 1}
        )
        body += f'<tr><td class="arrows" colspan="{len(shares)}"><div>{arrows}</div></td></tr>' * (
            bool(arrows)
        )
    widest = max(high / share for high, share in zip(most, shares, strict=True) if share)
    style = f"min-width:{0.8 * sum(least):.0f}px;max-width:{_ROOMY * widest:.0f}px"
    kind = "diagram sideways" if sideways else "diagram"
    table = f'<div class="wide"><table class="{kind}" style="{style}">{body}</table></div>'
    return table + markup.paragraph(diagram.caption, "faint")


def _box(mark: str, text: str, arrow: str) -> str:
    if not (mark or text):
        return "<td></td>"
    words = escape(text).replace("[", "<wbr>[")
    pointing = f' data-arrow="{arrow}"' if arrow else ""
    return f'<td{pointing}><div class="{_KINDS[mark]}"><span>{words}</span></div></td>'


def _arrow(start: float, end: float, is_down: bool) -> str:
    """The curve stretches with the table, and its head does not."""
    tail, head = (0, 78) if is_down else (100, 22)
    a, b = f"{100 * start:.2f}", f"{100 * end:.2f}"
    curve = f'<path d="M{a},{tail}C{a},{head} {b},{tail} {b},{head}"/>'
    return (
        f'<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">{curve}</svg>'
        f'<i class="{"down" if is_down else "up"}" style="left:{b}%"></i>'
    )
