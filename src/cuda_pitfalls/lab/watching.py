"""Opens the stepper on a run, or on what a cell or a finding of it is about."""

import ipywidgets as widgets
import numpy as np

from cuda_pitfalls.device.run import Run
from cuda_pitfalls.explain.watch import moments
from cuda_pitfalls.explain.watch.viewing import Subject, Viewing
from cuda_pitfalls.hosts.arguments import as_whole_number
from cuda_pitfalls.lab import explaining
from cuda_pitfalls.lab.aids import Report
from cuda_pitfalls.lab.interrupts import stoppable
from cuda_pitfalls.lab.showing import Live, close_all, reveal
from cuda_pitfalls.lab.stepper import Stepper
from cuda_pitfalls.results.result import Result
from cuda_pitfalls.support.errors import UsageError
from cuda_pitfalls.work.outcome import SIMULATOR


def of_run(run: Run, finding: int | None = None) -> Subject:
    """By default on its first finding that has a moment."""
    findings = run.findings if finding is None else [run.findings[finding]]
    return Subject(run, matter=moments.of_first(findings))


def of_result(result: Result, cell: int | None = None, finding: int | None = None) -> Subject:
    """By default on its first wrong cell, if the launch came to its end."""
    result = explaining.simulated(result)
    if cell is None and finding is None and result.wrong_count and not result.error:
        cell = int(np.flatnonzero(result.wrong)[0])
    if cell is None:
        return of_run(result.run, finding)._replace(result=result)
    return Subject(result.run, result, cell, moments.of_cell(result, cell))


class Viewer:
    """The place in a group of widgets where a stepper opens."""

    def __init__(self, owner: Live) -> None:
        self._owner, self.widget = owner, widgets.VBox()
        self.stepper: Stepper | None = None

    def open(self, viewing: Viewing, has_gpu: bool, at_mark: bool = True, whose: str = "") -> None:
        self._put(Stepper(self._owner, viewing, has_gpu, at_mark, whose))

    def close(self) -> None:
        self._put(None)

    def still(self) -> tuple[str, str]:
        return self.stepper.still() if self.stepper else ("", "")

    def _put(self, stepper: Stepper | None) -> None:
        earlier, self.stepper = self.widget.children, stepper
        self.widget.children = (stepper,) if stepper else ()
        close_all(*earlier)


class Watchable(Report):
    """A report with a stepper below it."""

    def __init__(self, html: str = "", text: str = "") -> None:
        super().__init__(html, text)
        self.viewer = Viewer(self)
        self.arrange(self.page, self.status, self.viewer.widget)

    def mark(self, is_outdated: bool) -> None:
        reveal(self.viewer.widget, not is_outdated)
        super().mark(is_outdated)

    def still(self) -> tuple[str, str]:
        (html, text), (frames, told) = super().still(), self.viewer.still()
        return (html, text) if self.is_outdated else (html + frames, f"{text}\n{told}".strip())


def show_report(run: Run, html: str, text: str) -> None:
    """Its buttons open the stepper."""
    shown = Watchable(html, text)
    shown.actions["watch_finding"] = lambda *finding: shown.viewer.open(
        Viewing(of_run(run, *finding)), run.device != SIMULATOR
    )
    shown.show()


@stoppable()
def watch(run: Run | Result, launch: int | None = None, block: int | None = None) -> None:
    """Step through a launch of this run; by default, the one with the first finding.

    Launches count from 1, as findings name them, and blocks from 0.
    """
    if not isinstance(run, Run | Result):
        raise UsageError(
            f"Give what a kernel or a program returned when it ran, not {type(run).__name__}."
        )
    subject = of_run(run) if isinstance(run, Run) else of_result(run)
    number = None if launch is None else as_whole_number(launch, "The launch") - 1
    block = None if block is None else as_whole_number(block, "The block")
    shown = Watchable()
    shown.viewer.open(Viewing(subject, number, block), run.device != SIMULATOR, at_mark=False)
    shown.show()
