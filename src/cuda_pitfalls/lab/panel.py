"""The lab: knobs, maps, findings, and the story of a cell."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as widgets
import numpy as np

from cuda_pitfalls import catalog
from cuda_pitfalls.course import knobs, sweep
from cuda_pitfalls.course.current import Current, label
from cuda_pitfalls.course.exercise import Version
from cuda_pitfalls.course.knobs import Knob, Setting
from cuda_pitfalls.explain import story
from cuda_pitfalls.lab import controls, explaining
from cuda_pitfalls.lab.showing import Live, button, row
from cuda_pitfalls.results.result import Result
from cuda_pitfalls.support import progress
from cuda_pitfalls.support.errors import PitfallsError
from cuda_pitfalls.views import markup, report
from cuda_pitfalls.views import traffic_chart as traffic_view
from cuda_pitfalls.views.maps import Maps
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import Options

REPEATS = 50


def _toggle(text: str) -> Any:
    return widgets.ToggleButton(description=text, layout={"width": "auto"})


class Panel(Live):
    """It holds no version of its own: it runs `current`, which its menu chooses."""

    def __init__(self, current: Current, options: Options) -> None:
        super().__init__()
        self.result: Result | None = None
        self.options = replace(options, keeps_writers=True)  # of the run on show
        self._current, self._exercise, self._on = current, current.exercise, options.on
        self._maps, self._selected, exercise = Maps(), -1, current.exercise
        self.ran: Version | None = None
        self._story_lines: set[int | None] = set()
        self._lock, self._is_adjusting = threading.RLock(), False
        self.controls = {knob.name: controls.make(knob) for knob in exercise.knobs}
        self.version = widgets.Dropdown(
            description="run",
            layout={"width": "200px", "display": "none"},
            style={"description_width": "30px"},
        )
        self.cell = widgets.BoundedIntText(
            description="cell", layout={"width": "150px"}, style={"description_width": "30px"}
        )
        self.findings_toggle = _toggle("Show findings")
        self.cause_toggle = _toggle("Draw the cause")
        self.picture, self.repeats, self.story, self.details = (widgets.HTML() for _ in range(4))
        actions: dict[str, Callable[[], None]] = {
            **{
                knobs.spelled(preset).replace("'", ""): partial(self._go_to, preset)
                for preset in exercise.presets
            },
            "Run again": self._run_again,
            f"Run {REPEATS} times": self._afresh(self._repeat),
            "Explain it": self._afresh(lambda: self._explain(self.cell.value)),
            "Explain a wrong cell": self._afresh(self._explain_next_wrong),
        }
        self.buttons = {text: button(text, self.callback(each)) for text, each in actions.items()}
        *running, explain, explain_wrong = self.buttons.values()
        self.arrange(
            row(*self.controls.values()),
            row(self.version, *running),
            self.picture,
            self.status,
            self.repeats,
            row(explain_wrong, self.cell, explain, self.findings_toggle, self.cause_toggle),
            self.story,
            self.details,
            on_click=self._afresh(self._click),
        )
        for knob in exercise.knobs:
            self._observe(self.controls[knob.name], self._run, partial(self._moved, knob))
        self._observe(self.version, self._run, self._chose)
        self._observe(self.cell, self._afresh(lambda: self._explain(self.cell.value)))
        for toggle in (self.findings_toggle, self.cause_toggle):
            self._observe(toggle, self._afresh(self._show_details))

    @property
    def setting(self) -> Setting:
        return {name: control.value for name, control in self.controls.items()}

    @property
    def is_stale(self) -> bool:
        """Whether the current version is no longer the one that was last run."""
        try:
            return self.ran != self._current.version()
        except PitfallsError:
            return self.ran is not None

    def go_to(
        self, setting: Mapping[str, Any], seed: int | None = None, card: Card | None = None
    ) -> None:
        """`card` gives this one run a simulated card's limits."""
        with self.working():
            self._go_to(setting, seed, card)

    def run_on(self, on: str) -> None:
        if on != self._on:
            self._on = on
            self.go_to({})

    def clear(self) -> None:
        """What is on show is of another version or setting."""
        self.result, self._selected, self._story_lines = None, -1, set()
        self.picture.value = self.details.value = self.story.value = self.repeats.value = ""
        self._offer_versions()

    def retire(self, reason: str) -> None:
        self.clear()
        self.say(reason)
        for part in self.widget.children:
            if part is not self.status:
                part.layout.display = "none"
        self.is_closed = True

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        with self._lock, super().working():
            yield

    def _go_to(
        self, setting: Mapping[str, Any], seed: int | None = None, card: Card | None = None
    ) -> None:
        if seed is not None:
            self.options = replace(self.options, seed=seed)
        with self._adjusting():
            for knob in self._exercise.knobs:
                if knob.name in setting:
                    controls.put(self.controls[knob.name], knob, setting[knob.name])
        self._run(card)

    def _offer_versions(self) -> None:
        offered = tuple((label(name), name) for name in self._current.names)
        with self._adjusting():
            if self.version.options != offered:
                self.version.options = offered
            self.version.value = self._current.name
        self.version.layout.display = None if len(offered) > 1 else "none"

    @contextlib.contextmanager
    def _adjusting(self) -> Iterator[None]:
        """Move controls without a run for each."""
        with self._lock:
            self._is_adjusting = True
            try:
                yield
            finally:
                self._is_adjusting = False

    def _observe(
        self, control: Any, action: Callable[[], None], first: Callable[[], None] | None = None
    ) -> None:
        """`first` is done even when an interrupt drops `action`."""

        def on_change(_: Any) -> None:
            with self._lock:
                if self._is_adjusting:
                    return
                if first:
                    first()
                    self.result = None
                self.callback(action)()
                if first and self.result is None:
                    self.clear()

        control.observe(on_change, "value")

    def _afresh(self, action: Callable[..., None]) -> Callable[..., None]:
        """For an action on the run on show, whose file may have been saved since."""

        def call(*arguments: Any) -> None:
            if self.result is None or self.is_stale:
                self._run()
            action(*arguments)

        return call

    def _moved(self, knob: Knob) -> None:
        with self._adjusting():
            controls.settle(self.controls[knob.name], knob)

    def _chose(self) -> None:
        self._current.choose(self.version.value)

    def _run(self, card: Card | None = None) -> None:
        self.result = None  # two large runs need not be in memory at once
        self.ran, self._selected, self._story_lines = None, -1, set()
        self.story.value = self.repeats.value = ""
        self.options = replace(self.options, on="simulator" if card else self._on, card=card)
        try:
            self._offer_versions()
            self.ran = self._current.version()
            self.result = result = self._exercise.run_at(self.ran, self.setting, self.options)
            self._draw(result)
        except BaseException:
            self.clear()
            raise
        self.repeats.value = markup.box(self._remarks())
        with self._adjusting():
            self.cell.max = max(result.wrong.size - 1, 0)
        self._show_details()

    def _remarks(self) -> str:
        setting, card = self.setting, self.options.card
        beyond = {
            knob.name: setting[knob.name]
            for knob in self._exercise.knobs
            if not controls.offers(knob, setting[knob.name])
        }
        remarks = []
        if beyond:
            remarks.append(
                f"The check tried {knobs.spelled(beyond)}, which the slider does not usually offer."
            )
        if card:
            remarks.append(
                f"This one run has the limits of the {card.name} on which the check failed."
            )
        return markup.paragraph(" ".join(remarks), "faint")

    @property
    def _chosen_cell(self) -> int | None:
        return self._selected if self._selected >= 0 else None

    def _draw(self, result: Result) -> None:
        hides = self._exercise.hides_errors
        parts = [report.headline(result, self.version.value, hides)]
        if self._exercise.counts_traffic and not result.error:
            parts.append(traffic_view.table(result.traffic))
        if result.wrong.size:
            parts.append(
                self._maps.html(result, self._chosen_cell, is_lost=bool(result.error) and not hides)
            )
        self.picture.value = markup.box("".join([*parts, report.printed(result)]))

    def _run_again(self) -> None:
        self._go_to({}, self.options.seed + 1)

    def _repeat(self) -> None:
        version, options = self._current.version(), replace(self.options, keeps_writers=False)
        with progress.line() as show:
            for tally in sweep.repeat(self._exercise, version, self.setting, options, REPEATS):
                show(f"Run {tally.runs} of {REPEATS}: {tally.wrong_runs} wrong so far")
        self.repeats.value = markup.box(self._remarks() + report.tally(tally))

    def _click(self, x: float, y: float) -> None:
        if self.result and (cell := self._maps.cell_at(x, y)) is not None:
            self._explain(cell)

    def _explain_next_wrong(self) -> None:
        if self.result and len(wrong := np.flatnonzero(self.result.wrong)):
            following = np.searchsorted(wrong, self._selected, side="right")
            self._explain(int(wrong[following % len(wrong)]))
        else:
            self.story.value = markup.box(markup.paragraph("No cell is wrong at this setting."))

    def _explain(self, cell: int) -> None:
        if (result := self.result) is None or not result.wrong.size:
            return
        told, self._selected = story.tell(result, cell), cell
        faulty = {deed.step.line for deed in told.deeds if deed.faults}
        self._story_lines = faulty or {told.write and told.write.line}
        self.story.value = markup.box(report.story(told, result))
        self._show_details()
        with self._adjusting():
            self.cell.value = cell
        self._draw(result)

    def _show_details(self) -> None:
        parts, result, lines = [], self.result, set(self._story_lines)
        if result and self.findings_toggle.value:
            lines |= {
                line
                for each in result.findings
                if not each.file
                for line in (each.line, each.other_line)
            }
            parts.append(
                report.findings(result, catalog.lessons_by_finding(but=self._exercise.folder))
            )
        if result and self.cause_toggle.value:
            parts.append(explaining.cause(self._exercise, result, self._chosen_cell))
        if self.ran and lines - {None}:
            source = self.ran.cuda
            parts.append(markup.listing(source.file_name, source.text, marked=lines))
        self.details.value = markup.box("".join(parts))
