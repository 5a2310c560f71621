"""A grid of settings, each right, right by luck, or wrong."""

from collections.abc import Mapping, Sequence
from typing import Any

from cuda_pitfalls.course import knobs
from cuda_pitfalls.course.sweep import Tally
from cuda_pitfalls.device import traffic
from cuda_pitfalls.results.result import LUCKY, RIGHT, WRONG
from cuda_pitfalls.views import markup
from cuda_pitfalls.views.picture import BLUE, INK, VERMILION, WIDTH, YELLOW, Sheet
from cuda_pitfalls.work.outcome import NEVER_ENDED, SIMULATOR

_LEFT, _TOP, _ROW = 120, 26, 30
_LOOKS = {
    RIGHT: (BLUE, "white", "right"),
    LUCKY: (YELLOW, INK, "luck"),
    WRONG: (VERMILION, "white", "wrong"),
}


def legend(counts_traffic: bool) -> str:
    meanings = {RIGHT: "right", LUCKY: "right by luck: no wrong cell, yet a finding"}
    if counts_traffic:
        meanings = {
            RIGHT: "the least possible",
            LUCKY: "more: the simulated cost per request of the costliest line",
        }
    meanings[WRONG] = "wrong cells, or an error"
    key = markup.key((_LOOKS[state][0], meaning) for state, meaning in meanings.items())
    return f'<p class="faint">{key}</p>'


def _look(tally: Tally, is_recording: bool) -> tuple[str, str, str]:
    """A box's fill, its ink and its word."""
    fill, ink, word = _LOOKS[tally.state]
    if is_recording and tally.device == SIMULATOR:
        return "#bbbbbb", INK, "not run"
    if tally.error:
        word = "hangs" if tally.error == NEVER_ENDED else "error"
    elif tally.cost and not tally.wrong_runs and not tally.findings:
        word = traffic.in_units(tally.cost, tally.is_shared)
    elif tally.wrong_runs and tally.runs > 1:
        word = f"{tally.wrong_runs} of {tally.runs}"
    return fill, ink, word


class SweepMap:
    def __init__(self, sweep: Mapping[str, Sequence[Any]]) -> None:
        (self._across, self._columns), *second = sweep.items()
        self._down, self._rows = [*second, ("", [""])][0]
        self._fixed = {name: value for name, (value,) in second[1:]}
        self._step = min((WIDTH - _LEFT - 2) / len(self._columns), 110)
        self._height = _TOP + _ROW * len(self._rows) + 2

    def html(self, tallies: Sequence[Tally], title: str, is_recording: bool = False) -> str:
        sheet, spoken = Sheet(self._height), []
        sheet.text(_LEFT - 10, _TOP / 2, self._across, align="right")
        for column, value in enumerate(self._columns):
            sheet.text(_LEFT + (column + 0.5) * self._step, _TOP / 2, str(value))
        for row, value in enumerate(self._rows):
            sheet.text(
                _LEFT - 10, _TOP + (row + 0.5) * _ROW, f"{self._down} {value}", align="right"
            )
        for number, tally in enumerate(tallies):
            row, column = divmod(number, len(self._columns))
            fill, ink, word = _look(tally, is_recording)
            corner = _LEFT + column * self._step, _TOP + row * _ROW
            sheet.box(*corner, self._step - 2, _ROW - 2, fill, word, ink, 12, edgecolor="none")
            setting = ", ".join(f"{name} {value}" for name, value in tally.setting.items())
            spoken.append(f"{setting}: {word}")
        if self._fixed:
            title += f" ({knobs.spelled(self._fixed)})"
        picture = sheet.finish("; ".join(spoken)).html(is_clickable=True)
        return f"<p><b>{markup.prose(title)}</b></p>{picture}"

    def setting_at(self, x: float, y: float) -> dict[str, Any] | None:
        """`x` and `y` are fractions of the picture."""
        column, row = int((x * WIDTH - _LEFT) // self._step), int((y * self._height - _TOP) // _ROW)
        if not (0 <= column < len(self._columns) and 0 <= row < len(self._rows)):
            return None
        return {
            self._across: self._columns[column],
            **({self._down: self._rows[row]} if self._down else {}),
            **self._fixed,
        }
