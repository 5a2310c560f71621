"""Each line's memory traffic as a table, and which lane touches what in the costliest."""

from collections import Counter

from cuda_pitfalls.course.traffic import BANK_BYTES, BANKS, SECTOR_BYTES, Traffic, most_wasteful
from cuda_pitfalls.views import markup
from cuda_pitfalls.views.picture import GREY, INK, PALE, SKY, VERMILION, WIDTH, Sheet

_LEFT = 70
_STEP = (WIDTH - _LEFT - 4) / 32


def table(lines: list[Traffic]) -> str:
    def row(each: Traffic) -> list[str]:
        cost = each.per_request
        marked = f'<span class="fault">{cost}</span>' if each.cost > each.least else cost
        return [
            str(each.line),
            markup.prose(f"{each.verb} `{each.variable}`"),
            f"{each.requests:,}",
            marked,
            f"{each.least / each.requests:.3g}",
        ]

    return markup.table(
        ("line", "access", "requests", "per request (simulated)", "best possible"), map(row, lines)
    )


def lanes(lines: list[Traffic]) -> str:
    if not lines:
        return ""
    worst = most_wasteful(lines)
    sheet, positions = Sheet(190), worst.positions.tolist()
    if worst.is_shared:
        targets = [position // BANK_BYTES % BANKS for position in positions]
        loads = Counter(word % BANKS for word in {position // BANK_BYTES for position in positions})
        boxes = [
            (str(bank), str(loads[bank] or ""), loads[bank] > 1, loads[bank] > 0)
            for bank in range(BANKS)
        ]
        labels, note = ("bank", "words"), "A bank serves one word per pass."
    else:
        sectors = sorted({position // SECTOR_BYTES for position in positions})
        targets = [sectors.index(position // SECTOR_BYTES) for position in positions]
        used = Counter(position // SECTOR_BYTES for position in set(positions))
        boxes = [
            (
                str(each - sectors[0]),
                str(used[each] * worst.width),
                used[each] * worst.width < SECTOR_BYTES,
                True,
            )
            for each in sectors
        ]
        labels, note = ("sector", "bytes used"), "Each sector costs all its 32 bytes."
    width = (WIDTH - _LEFT - 4) / len(boxes)
    for y, label in zip((16, 142, 174), ("lane", *labels), strict=True):
        sheet.text(_LEFT - 6, y, label, align="right", size=11)
    for lane, target in zip(worst.lanes.tolist(), targets, strict=True):
        x = _LEFT + (lane + 0.5) * _STEP
        sheet.box(x - _STEP / 2, 3, _STEP - 2, 26, PALE)
        sheet.text(x - 1, 16, str(lane), INK, size=11)
        sheet.axes.plot([x, _LEFT + (target + 0.5) * width], [30, 128], color=GREY, linewidth=0.9)
    for number, (name, load, is_wasteful, is_used) in enumerate(boxes):
        sheet.box(
            _LEFT + number * width,
            129,
            width - 2,
            26,
            VERMILION if is_wasteful else SKY if is_used else PALE,
        )
        sheet.text(
            _LEFT + (number + 0.5) * width - 1,
            142,
            name,
            "white" if is_wasteful else INK,
            size=11 if len(name) < 4 else 8,
        )
        sheet.text(_LEFT + (number + 0.5) * width - 1, 174, load, size=11)
    caption = f"One warp's request, simulated: {worst}. {note}"
    return sheet.finish(caption).html() + markup.paragraph(caption, "faint")
