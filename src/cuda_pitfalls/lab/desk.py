"""What a workbench hands on to the one that takes its name: its code, and all that shows it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cuda_pitfalls.course.current import Current
from cuda_pitfalls.course.exercise import Version
from cuda_pitfalls.course.own_exercise import OwnExercise
from cuda_pitfalls.support.errors import PitfallsError

if TYPE_CHECKING:
    from cuda_pitfalls.lab.aids import Report
    from cuda_pitfalls.lab.panel import Panel
    from cuda_pitfalls.lab.showing import Live


@dataclass(frozen=True)
class Subject:
    """The code that a report is about."""

    name: str | None  # None for whichever version is the current one
    code: Version | str  # or why that could not be read


@dataclass
class Desk:
    current: Current
    panel: "Panel | None" = None
    _reports: list[tuple["Report", Subject]] = field(default_factory=list)
    _is_retired: bool = False

    def subject(self, name: str | None = None) -> Subject:
        try:
            return Subject(name, self.current.version(name))
        except PitfallsError as error:
            return Subject(name, str(error))

    def follow(self, report: "Report", subject: Subject) -> None:
        self._reports.append((report, subject))
        self.watch_file(report)
        self.review()

    def watch_file(self, live: "Live") -> None:
        if isinstance(self.current.exercise, OwnExercise):
            live.on_return(self.notice_changes)

    def review(self) -> None:
        """Whatever was said of code that has since changed must no longer stand as current."""
        self._reports = [entry for entry in self._reports if not entry[0].is_closed]
        now = {name: self.subject(name) for name in {each.name for _, each in self._reports}}
        for report, subject in self._reports:
            report.mark(is_outdated=self._is_retired or subject != now[subject.name])

    def notice_changes(self) -> None:
        """A file may have been saved since the lab last ran, and its picture must then go."""
        if self.panel and not self.panel.is_closed:
            self.panel.clear_if_stale()
        self.review()

    def retire(self) -> None:
        self._is_retired = True
        self.review()
