"""Draws a `Diagram` as a table, whose text wraps and keeps its size in a narrow window."""

import itertools
from html import escape

from cuda_pitfalls.explain.diagram import AT_FAULT, FAINT, PICKED, Diagram
from cuda_pitfalls.views import markup

_KINDS = {PICKED: "picked", AT_FAULT: "at-fault", FAINT: "ghost", "": "plain"}
_LETTER, _PADDING, _SIDEWAYS = 7.4, 12, 22  # pixels


def _split(box: str) -> tuple[str, str]:
    return (box[0], box[1:]) if box[:1] in (PICKED, AT_FAULT, FAINT) else ("", box)


def _width(texts: list[str], separator: str | None) -> float:
    """That the longest line needs, or with no separator the longest word."""
    pieces = (piece for text in texts for piece in text.split(separator))
    return max(map(len, pieces), default=0) * _LETTER + _PADDING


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
        for separator in (None, "\n")
    )
    widths = [(2 * low + high) / 3 for low, high in zip(least, most, strict=True)]
    shares = [each / sum(widths) for each in widths]
    narrowest = max(low / share for low, share in zip(least, shares, strict=True) if share)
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
    style = f"min-width:{narrowest:.0f}px;max-width:{max(1.25 * sum(most), narrowest):.0f}px"
    kind = "diagram sideways" if sideways else "diagram"
    table = f'<div class="wide"><table class="{kind}" style="{style}">{body}</table></div>'
    return table + markup.paragraph(diagram.caption, "faint")


def _box(mark: str, text: str, arrow: str) -> str:
    if not (mark or text):
        return "<td></td>"
    pointing = f' data-arrow="{arrow}"' if arrow else ""
    return f'<td{pointing}><div class="{_KINDS[mark]}">{escape(text)}</div></td>'


def _arrow(start: float, end: float, is_down: bool) -> str:
    """The curve stretches with the table, and its head does not."""
    tail, head = (0, 78) if is_down else (100, 22)
    a, b = f"{100 * start:.2f}", f"{100 * end:.2f}"
    curve = f'<path d="M{a},{tail}C{a},{head} {b},{tail} {b},{head}"/>'
    return (
        f'<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">{curve}</svg>'
        f'<i class="{"down" if is_down else "up"}" style="left:{b}%"></i>'
    )
