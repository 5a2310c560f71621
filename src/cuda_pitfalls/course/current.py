"""The one version of an exercise that its lab shows, `check` judges and `export` writes."""

import contextlib

from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.support.errors import PitfallsError, UsageError

YOURS = "yours"
_LABELS = {"broken": "the starter", "fixed": "the solution", YOURS: "your version"}


def label(name: str, starts_sentence: bool = False) -> str:
    """A file's name is left as it is."""
    known = _LABELS.get(name, "")
    return (known.capitalize() if starts_sentence else known) or name


class Current:
    """The starter as its file is now, or the last `%%fix` cell, whether or not that runs.

    The latest edit wins: saving the starter's file makes it the current version again.
    """

    def __init__(self, exercise: Exercise) -> None:
        self.exercise = exercise
        self.yours: str | None = None
        self._name = exercise.starter_name
        self._file_when_chosen: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.exercise.starter_name, *([] if self.yours is None else [YOURS])]

    @property
    def name(self) -> str:
        if self._name == YOURS and self._file() not in (None, self._file_when_chosen):
            self._name = self.exercise.starter_name
        return self._name

    def choose(self, name: str) -> None:
        self._name, self._file_when_chosen = name, self._file()

    def edit(self, text: str | None) -> None:
        """None goes back to the starter."""
        self.yours = text
        self.choose(self.names[-1])

    def carried_to(self, exercise: Exercise) -> "Current":
        carried = Current(exercise)
        carried.edit(self.yours)
        carried.choose(self.name)
        return carried

    def version(self, name: str | None = None) -> Version:
        if (name := name or self.name) == self.exercise.starter_name:
            return self.exercise.starter
        if name != YOURS:
            return self.exercise.version(name)
        if self.yours is None:
            raise UsageError(
                "There is no version of yours yet. Run the cell that begins with %%fix."
            )
        return self.exercise.version_from(self.yours)

    def _file(self) -> str | None:
        with contextlib.suppress(PitfallsError):
            return self.exercise.starter.text
        return None
