"""The lab: knobs, maps, findings, and the story of a cell."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import ipywidgets as widgets
import numpy as np

from cuda_pitfalls import progress
from cuda_pitfalls.course import catalog, knobs, story, sweep
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.knobs import Knob
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.hardware import Card
from cuda_pitfalls.lab import explaining
from cuda_pitfalls.lab.showing import Live, button, row
from cuda_pitfalls.results import Options
from cuda_pitfalls.views import markup, report
from cuda_pitfalls.views import traffic as traffic_view
from cuda_pitfalls.views.maps import Maps

REPEATS = 50


def _control(knob: Knob) -> Any:
    common = {
        "description": knob.name,
        "value": knob.default,
        "style": {"description_width": "70px"},
    }
    if isinstance(values := knob.values, range):
        return widgets.IntSlider(
            min=values[0], max=values[-1], step=values.step, layout={"width": "420px"}, **common
        )
    labelled = [(str(value), value) for value in values]  # or a pair would be taken for one
    return widgets.Dropdown(options=labelled, layout={"width": "240px"}, **common)


def _toggle(label: str) -> Any:
    return widgets.ToggleButton(description=label, layout={"width": "auto"})


class Panel(Live):
    def __init__(self, exercise: Exercise, options: Options) -> None:
        super().__init__()
        self.result: Result | None = None
        self._exercise, self._options = exercise, replace(options, keeps_writers=True)
        self._maps, self._selected = Maps(), -1
        self._versions: dict[str, Version] = {}
        self._ran: Version | None = None
        self._story_lines: set[int | None] = set()
        self._lock, self._is_adjusting = threading.RLock(), False
        self.controls = {knob.name: _control(knob) for knob in exercise.knobs}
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
        self.buttons = {
            label: button(label, action)
            for label, action in (
                *(
                    (knobs.spelled(preset).replace("'", ""), self._going_to(preset))
                    for preset in exercise.presets
                ),
                ("Run again", self._guarded(self._run_again)),
                (f"Run {REPEATS} times", self._guarded(self._repeat)),
                ("Explain it", self._guarded(lambda: self._explain(self.cell.value))),
                ("Explain a wrong cell", self._guarded(self._explain_next_wrong)),
            )
        }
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
            on_click=self._guarded(self._click),
        )
        with self._adjusting():
            self._offer(exercise.starter)
        for control in (*self.controls.values(), self.version):
            control.observe(self._on_change(self._run), "value")
        self.cell.observe(self._on_change(lambda: self._explain(self.cell.value)), "value")
        for toggle in (self.findings_toggle, self.cause_toggle):
            toggle.observe(self._on_change(self._show_details), "value")

    @property
    def is_stale(self) -> bool:
        """Whether the starter's file has changed since the run on show."""
        return self._ran != self._chosen()

    def go_to(
        self,
        setting: Mapping[str, Any],
        version: Version | None = None,
        seed: int | None = None,
        card: Card | None = None,
    ) -> None:
        """`card` gives this one run a simulated card's limits."""
        if seed is not None:
            self._options = replace(self._options, seed=seed)
        with self._adjusting():
            for name, value in setting.items():
                self.controls[name].value = value
            if version:
                self._offer(version)
        self._guarded(self._run)(card)

    def _going_to(self, setting: Mapping[str, Any]) -> Callable[[], None]:
        return lambda: self.go_to(setting)

    def _offer(self, version: Version) -> None:
        self._versions[version.name] = version
        self.version.options = [(report.version_label(name), name) for name in self._versions]
        self.version.value = version.name
        self.version.layout.display = None if len(self._versions) > 1 else "none"

    def _chosen(self) -> Version:
        if self.version.value == self._exercise.starter_name:
            return self._exercise.starter  # as its file is now
        return self._versions[self.version.value]

    @contextlib.contextmanager
    def _adjusting(self) -> Iterator[None]:
        """Move controls without a run for each."""
        with self._lock:
            self._is_adjusting = True
            try:
                yield
            finally:
                self._is_adjusting = False

    def _guarded(self, action: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            with self._lock, self.working():
                action(*arguments)

        return call

    def _on_change(self, action: Callable[[], None]) -> Callable[[Any], None]:
        return lambda _: None if self._is_adjusting else self._guarded(action)()

    def _setting(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _run(self, card: Card | None = None) -> None:
        self.result, self._selected, self._story_lines = None, -1, set()
        self.story.value = self.repeats.value = ""
        options = replace(self._options, on="simulator", card=card) if card else self._options
        try:
            self._ran = self._chosen()
            self.result = result = self._exercise.run(self._ran, self._setting(), options)
            self._draw(result)
        except BaseException:
            self.picture.value = self.details.value = ""  # they are of another setting
            raise
        if card:
            remark = f"This one run has the limits of the {card.name} on which the check failed."
            self.repeats.value = markup.box(markup.paragraph(remark, "faint"))
        with self._adjusting():
            self.cell.max = max(result.wrong.size - 1, 0)
        self._show_details()

    def _draw(self, result: Result) -> None:
        hides = self._exercise.hides_errors
        parts = [report.headline(result, self.version.value, hides)]
        if self._exercise.counts_traffic and not result.error:
            parts.append(traffic_view.table(result.traffic))
        if result.wrong.size:
            selected = self._selected if self._selected >= 0 else None
            parts.append(
                self._maps.html(result, selected, is_lost=bool(result.error) and not hides)
            )
        self.picture.value = markup.box("".join([*parts, report.printed(result)]))

    def _run_again(self) -> None:
        self._options = replace(self._options, seed=self._options.seed + 1)
        self._run()

    def _repeat(self) -> None:
        version, options = self._chosen(), replace(self._options, keeps_writers=False)
        with progress.line() as show:
            for tally in sweep.repeat(self._exercise, version, self._setting(), options, REPEATS):
                show(f"Run {tally.runs} of {REPEATS}: {tally.wrong_runs} wrong so far")
        self.repeats.value = markup.box(report.tally(tally))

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
            parts.append(explaining.cause(self._exercise, result))
        if self._ran and lines - {None}:
            source = self._ran.cuda
            parts.append(markup.listing(source.file_name, source.text, marked=lines))
        self.details.value = markup.box("".join(parts))
