"""Draws a `Diagram`."""

from cuda_pitfalls.explain.diagram import AT_FAULT, FAINT, PICKED, Diagram
from cuda_pitfalls.views import markup
from cuda_pitfalls.views.picture import GREY, INK, PALE, SKY, VERMILION, WIDTH, Sheet

_LETTER = 7.9  # pixels, at size 13
_STYLES = {
    PICKED: (SKY, INK, "-"),
    AT_FAULT: (VERMILION, "white", "-"),
    FAINT: ("none", GREY, ":"),
    "": (PALE, INK, "-"),
}


def _split(box: str) -> tuple[str, str]:
    return (box[0], box[1:]) if box[:1] in (PICKED, AT_FAULT, FAINT) else ("", box)


def _letters(text: str) -> int:
    return max(map(len, text.split("\n")))


def html(diagram: Diagram) -> str:
    rows = [[_split(box) for box in boxes.split("|")] for _, boxes in diagram.rows]
    sideways = any(row == other for row, _, other, _ in diagram.arrows)
    across = 34 if sideways else 3
    down = 36 if any(a[0] != a[2] for a in diagram.arrows) else 10
    left = max(_letters(label) for label, _ in diagram.rows) * _LETTER + 14
    needed = [
        max(_letters(row[n][1]) for row in rows if n < len(row)) * _LETTER + 16
        for n in range(max(map(len, rows)))
    ]
    scale = min((WIDTH - left - 4 - across * len(needed)) / sum(needed), 1.25)
    starts = [left + scale * sum(needed[:n]) + across * n for n in range(len(needed))]
    heights = [14 + 16 * max(text.count("\n") + 1 for _, text in row) for row in rows]
    tops = [3 + sum(heights[:n]) + down * n for n in range(len(rows))]
    sheet = Sheet(int(tops[-1] + heights[-1] + 4))
    for (label, _), row, top, height in zip(diagram.rows, rows, tops, heights, strict=True):
        sheet.text(left - 10, top + height / 2, label, align="right")
        for (mark, text), start, width in zip(row, starts, needed, strict=False):
            if mark or text:
                fill, ink, dashes = _STYLES[mark]
                size = 13 * min(scale, 1)
                sheet.box(
                    start, top, scale * width, height, fill, text, ink, size, linestyle=dashes
                )

    def edge(row: int, box: int, towards_row: int, towards_box: int) -> tuple[float, float]:
        x = 0.5 if row != towards_row else box < towards_box
        y = 0.5 if row == towards_row else row < towards_row
        return starts[box] + scale * needed[box] * x, tops[row] + heights[row] * y

    for ends in diagram.arrows:
        sheet.arrow(edge(*ends), edge(*ends[2:], *ends[:2]))
    spoken = ". ".join(
        f"{label}: {', '.join(text for _, text in row if text)}"
        for (label, _), row in zip(diagram.rows, rows, strict=True)
    )
    picture = sheet.finish(spoken.replace("\n", " "))
    return picture.html() + markup.paragraph(diagram.caption, "faint")
