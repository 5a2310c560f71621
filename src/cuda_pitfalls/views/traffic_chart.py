"""Each line's memory traffic as a table, and which lane touches what in the costliest."""

from collections import Counter
from typing import NamedTuple

from cuda_pitfalls.device.traffic import (
    BANK_BYTES,
    BANKS,
    SECTOR_BYTES,
    Traffic,
    in_units,
    most_wasteful,
)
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


class _Target(NamedTuple):
    """A bank or a sector, and how much is asked of it."""

    name: int
    load: int
    is_wasteful: bool


def _banks(traffic: Traffic) -> tuple[list[_Target], list[int]]:
    """And for each lane, the one that it touches."""
    words = (traffic.positions // BANK_BYTES).tolist()
    spans = range(max(traffic.width // BANK_BYTES, 1))
    loads = Counter((word + step) % BANKS for word in set(words) for step in spans)
    banks = [_Target(bank, loads[bank], loads[bank] > 1) for bank in range(BANKS)]
    return banks, [word % BANKS for word in words]


def _sectors(traffic: Traffic) -> tuple[list[_Target], list[int]]:
    positions = traffic.positions.tolist()
    counts = Counter(position // SECTOR_BYTES for position in set(positions))
    order = sorted(counts)
    loads = {each - order[0]: counts[each] * traffic.width for each in order}
    sectors = [_Target(name, load, load < SECTOR_BYTES) for name, load in loads.items()]
    return sectors, [order.index(position // SECTOR_BYTES) for position in positions]


def lanes(lines: list[Traffic]) -> str:
    if not lines:
        return ""
    worst, sheet = most_wasteful(lines), Sheet(190)
    if worst.is_shared:
        targets, touched = _banks(worst)
        labels, note = ("bank", "words"), "A bank serves one word per pass."
        cost = max(each.load for each in targets)
    else:
        targets, touched = _sectors(worst)
        labels, note = ("sector", "bytes used"), "Each sector costs all its 32 bytes."
        cost = len(targets)
    width = (WIDTH - _LEFT - 4) / len(targets)
    for y, label in zip((16, 142, 174), ("lane", *labels), strict=True):
        sheet.text(_LEFT - 6, y, label, align="right", size=11)
    for lane, target in zip(worst.lanes.tolist(), touched, strict=True):
        x = _LEFT + (lane + 0.5) * _STEP
        sheet.box(x - _STEP / 2, 3, _STEP - 2, 26, PALE, str(lane), size=11)
        sheet.axes.plot([x, _LEFT + (target + 0.5) * width], [30, 128], color=GREY, linewidth=0.9)
    for number, (name, load, is_wasteful) in enumerate(targets):
        x, size = _LEFT + number * width, 11 if name < 1000 else 8
        fill, ink = (VERMILION, "white") if is_wasteful else (SKY if load else PALE, INK)
        sheet.box(x, 129, width - 2, 26, fill, str(name), ink, size)
        sheet.text(x + width / 2 - 1, 174, str(load or ""), size=11)
    caption = (
        f"Simulated: these lanes of one warp take {in_units(cost, worst.is_shared)}, and no"
        f" request wastes more. On average, {worst}. {note}"
    )
    return sheet.finish(caption).html() + markup.paragraph(caption, "faint")
