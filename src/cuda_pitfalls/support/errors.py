"""Mistakes in a call. A fault in a kernel or its launch shape is a result, never one of these."""


class PitfallsError(Exception):
    """Base of every error that this package raises on purpose."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line  # the first of the learner's that is to blame, if any is

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through code that the learner never wrote.
        return f"{type(self).__name__}: {self}".splitlines()


class CompileError(PitfallsError, ValueError):
    """The source does not compile."""


class UsageError(PitfallsError, ValueError):
    """An unknown name, or a value that is out of range."""


class ArgumentError(UsageError, TypeError):
    """The arguments do not fit the kernel's parameters."""


class HostCodeError(UsageError):
    """A lesson's host code raised an exception, or gave a result of the wrong size."""


class EndlessHostCodeError(HostCodeError):
    """A lesson's host code was stopped in a loop."""


class LessonError(UsageError):
    """A mistake in a lesson's own files, which is its author's and no learner's."""


class NoGpuError(PitfallsError, RuntimeError):
    """A GPU was asked for, and none can be used."""


class SetupError(PitfallsError, RuntimeError):
    """Something that this package needs is missing or broken."""


class CannotSimulateError(PitfallsError, RuntimeError):
    """The launch is past one of the simulator's limits, or uses an instruction that it lacks."""


def in_words(error: BaseException) -> str:
    """This package's own messages need no class name."""
    return str(error) if isinstance(error, PitfallsError) else f"{type(error).__name__}: {error}"
