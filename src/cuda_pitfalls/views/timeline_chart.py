"""Draws a `Timeline`."""

from cuda_pitfalls.explain.timeline import Timeline
from cuda_pitfalls.views import markup
from cuda_pitfalls.views.picture import BLUE, GREY, VERMILION, WIDTH, Sheet

_LEFT, _ROW, _TOP = 170, 46, 32


def html(timeline: Timeline) -> str:
    sheet = Sheet(_ROW * len(timeline.tracks) + _TOP + 12)
    step = (WIDTH - _LEFT - 24) / timeline.length
    for number, track in enumerate(timeline.tracks):
        y = _TOP + number * _ROW
        sheet.text(_LEFT - 14, y, track.label, align="right")
        sheet.axes.plot([_LEFT, WIDTH - 10], [y, y], color=GREY, linewidth=0.6)
        for times, marker, size, colour in (
            (track.accesses, "o", 4, GREY),
            (track.barriers, "|", 22, BLUE),
        ):
            sheet.axes.plot(
                _LEFT + (times + 0.5) * step,
                [y] * len(times),
                marker,
                markersize=size,
                color=colour,
                markeredgewidth=3 * (marker == "|"),
            )
    for side, mark in enumerate(timeline.marks):
        x, y = _LEFT + (mark.time + 0.5) * step, _TOP + mark.track * _ROW
        is_below = mark.track > timeline.marks[side - 1].track or (
            mark.track == timeline.marks[side - 1].track and side
        )
        sheet.axes.plot(x, y, "D", markersize=11, color=VERMILION)
        sheet.text(
            x,
            y + (20 if is_below else -20),
            mark.text,
            VERMILION,
            "left" if x < WIDTH * 0.6 else "right",
            weight="bold",
        )
    key = (
        f'<span style="color:{GREY}">●</span> an access &ensp; <b style="color:{BLUE}">❙</b>'
        f' arriving at a barrier &ensp; <span style="color:{VERMILION}">◆</span> the finding'
    )
    description = "A timeline of warps. " + "; ".join(
        mark.text for mark in sorted(timeline.marks, key=lambda mark: mark.time)
    )
    return (
        f'{sheet.finish(description).html()}<p class="faint">{key}.'
        f" {markup.prose(timeline.caption)}</p>"
    )
