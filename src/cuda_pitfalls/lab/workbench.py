"""An exercise, the learner's version of it, and the lab that runs either."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuda_pitfalls import arguments, classroom, engines
from cuda_pitfalls.compiler.source import read_text
from cuda_pitfalls.course import knobs
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.export import export
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.course.verdict import Verdict, judge
from cuda_pitfalls.errors import UsageError
from cuda_pitfalls.hardware import Card
from cuda_pitfalls.lab import magic
from cuda_pitfalls.results import Options

if TYPE_CHECKING:
    from cuda_pitfalls.lab.panel import Panel

# Widgets and matplotlib are imported where they are first needed: a script that only runs or checks
# a lesson does not wait for them.


@dataclass(frozen=True, repr=False)
class ShownVerdict(Verdict):
    go_there: Callable[[], None] | None = field(default=None, compare=False)

    def _ipython_display_(self) -> None:
        from cuda_pitfalls.lab import aids, showing
        from cuda_pitfalls.views import report

        if self.go_there and self.knobs:
            aids.show_refusal(self, self.go_there)
        else:
            showing.show(report.verdict(self), repr(self))


class Workbench:
    def __init__(self, exercise: Exercise, on: str = "auto", reason: str = "") -> None:
        engines.check_name(on)
        self.exercise, self._on, self._reason = exercise, on, reason
        self._yours: Version | None = None
        self._failed_to_compile = False
        self._panel: Panel | None = None
        magic.register()

    @property
    def knobs(self) -> dict[str, knobs.Knob]:
        return {knob.name: knob for knob in self.exercise.knobs}

    @property
    def panel(self) -> "Panel":
        from cuda_pitfalls.lab.panel import Panel

        if self._panel is None or self._panel.is_closed:
            self._panel = Panel(self.exercise, self._options())
            self._panel.go_to({}, self._yours)
        return self._panel

    def source(self, version: str | None = None) -> str:
        """By default the starter's."""
        return self._version(version or self.exercise.starter_name).text

    def run(
        self,
        version: str | None = None,
        on: str | None = None,
        seed: int | None = None,
        **knobs: Any,
    ) -> Result:
        """By default the learner's version if there is one, and otherwise the starter."""
        return self.exercise.run(self._version(version), knobs, self._options(on, seed))

    def use(self, source: str) -> None:
        """Make `source` the learner's version. This is what `%%fix` calls."""
        self._failed_to_compile = True
        version = self.exercise.version_from(source)
        self.exercise.compile(version)
        self._yours, self._failed_to_compile = version, False
        if self._panel and not self._panel.is_closed:
            self._panel.go_to({}, version)

    def check(self, source: str | None = None) -> Verdict:
        """Whether `source`, or else the learner's version, is a true fix."""
        if source is None and self._failed_to_compile:
            reason = "The cell that you last ran did not compile, so there is nothing new to check."
            return ShownVerdict(False, reason)
        version = self._version(None) if source is None else self.exercise.version_from(source)
        verdict = judge(self.exercise, version)

        def go_there() -> None:
            tried = verdict.result.run.options if verdict.result else self._options()
            card = None if tried.card == Card() else tried.card
            self.panel.go_to(verdict.knobs or {}, version, tried.seed, card)

        return ShownVerdict(verdict.passed, verdict.reason, verdict.knobs, verdict.result, go_there)

    def show(self, **knobs: Any) -> None:
        """The lab. Each call shows the same one, with the sliders moved to any `knobs` given."""
        from cuda_pitfalls.views import markup

        setting = self._checked(knobs)
        panel = self.panel
        if setting or panel.is_stale:
            panel.go_to(setting)
        panel.show()
        summary = (
            panel.result.summary(self.exercise.hides_errors) if panel.result else "The run failed."
        )
        at = markup.paragraph(_spelled(panel.result), "faint")
        panel.show_still(at + panel.picture.value + panel.status.value, summary)

    def code(self) -> None:
        """The starter's kernel and its launch."""
        from cuda_pitfalls.lab import showing
        from cuda_pitfalls.views import markup

        starter, task = self.exercise.starter, self.exercise.task
        html = markup.paragraph(task) + markup.listing(starter.cuda.file_name, starter.cuda.text)
        if isinstance(starter.host, str):
            html += markup.listing(
                "the launch, in Python: cuda stands for cudaMalloc, cudaMemcpy and <<<...>>>",
                starter.host,
                is_python=True,
            )
        showing.show(html, starter.cuda.text)

    def in_cuda_c(self) -> None:
        """The starter's host code as it is spelled in CUDA C."""
        from cuda_pitfalls.lab import showing
        from cuda_pitfalls.views import markup

        if not self.exercise.is_about_host_code:
            raise UsageError(
                "Only a lesson on host code has this. `export` writes any run in CUDA C."
            )

        text = read_text(self.exercise.folder / "broken.cu")
        showing.show(markup.listing("the same launch in CUDA C", text), text)

    def cause(self, version: str | None = None, **knobs: Any) -> None:
        """A picture of what went wrong in one run, by default of the starter."""
        from cuda_pitfalls.lab import explaining, showing
        from cuda_pitfalls.views import markup

        chosen = self._version(version or self.exercise.starter_name)
        result = self.exercise.run(chosen, knobs, replace(self._options(), keeps_writers=True))
        heading = markup.paragraph(
            f"With {_spelled(result)}. {result.summary()}" if result.knobs else result.summary()
        )
        showing.show(heading + explaining.cause(self.exercise, result), repr(result))

    def solution(self) -> None:
        from cuda_pitfalls.lab import showing

        showing.show(self._solution_page(), self.source("fixed"))

    def help(self) -> None:
        """Buttons for the hints and the solution."""
        from cuda_pitfalls.lab import aids

        aids.offer(self._help_pages())

    def reset(self) -> None:
        """Go back to the starter and the default knobs. The learner's cell is left as it is."""
        from cuda_pitfalls.lab import showing
        from cuda_pitfalls.views import markup

        self._yours, self._failed_to_compile = None, False
        starter = self.exercise.starter
        if self._panel and not self._panel.is_closed:
            self._panel.go_to(
                knobs.complete(self.exercise.knobs, {}), starter, self._options().seed
            )
        note = markup.paragraph(
            "The lab runs the starter again. Here is its text, to copy under your `%%fix` line."
        )
        showing.show(note + markup.verbatim(starter.text), starter.text)

    def export(
        self,
        path: str | os.PathLike[str],
        version: str | None = None,
        overwrite: bool = False,
        **knobs: Any,
    ) -> Path:
        """Write a run as a CUDA C++ program for nvcc."""
        return export(self.run(version, "simulator", **knobs), path, overwrite)

    def _help_pages(self) -> dict[str, Callable[[], str]]:
        return {"Solution": self._solution_page}

    def _solution_page(self) -> str:
        from cuda_pitfalls.views import markup

        if "fixed" not in self.exercise.version_names():
            raise UsageError("Only a lesson has a solution. For your own kernel, try `cause()`.")
        html = markup.paragraph(self._reason) + markup.difference(
            self.source(), self.source("fixed")
        )
        in_c = self.exercise.folder / "fixed.cu"
        if self.exercise.is_about_host_code and in_c.exists():
            html += markup.listing("the solution in CUDA C", read_text(in_c))
        return html

    def _version(self, name: str | None) -> Version:
        if name == "yours" and self._yours is None:
            raise UsageError(
                "There is no version of yours yet. Run the cell that begins with %%fix."
            )
        if name is None or name == "yours":
            return self._yours or self.exercise.starter
        return self.exercise.version(name)

    def _checked(self, given: dict[str, Any]) -> dict[str, Any]:
        setting = knobs.complete(self.exercise.knobs, given)
        return {name: setting[name] for name in given}

    def _options(self, on: str | None = None, seed: int | None = None) -> Options:
        seed = classroom.setting().seed if seed is None else seed
        return Options(on or self._on, arguments.as_whole_number(seed, "The seed"))


def _spelled(result: Result | None) -> str:
    return knobs.spelled(result.knobs) if result else ""
