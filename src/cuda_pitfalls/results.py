"""What a run gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.hardware import Card
from cuda_pitfalls.phrases import counted, sentences
from cuda_pitfalls.plan import WARP_SIZE, Array, Buffer, Plan, Symbol

Kind: TypeAlias = Literal[
    "out-of-bounds",
    "misaligned",
    "race",
    "uninitialized",
    "barrier-divergence",
    "deadlock",
    "timeout",
    "assert",
    "leak",
    "invalid-launch",
]

# For byte offsets into an array: a number for the block that last wrote each, or one of these two.
Writers: TypeAlias = Callable[[Buffer, Array], Array]
NO_WRITER, UNKNOWN_WRITER = -1, -2

SIMULATOR = "simulator"
HOST_CRASH = "SIGSEGV"  # in place of a CUDA error, when the driver kills the host process
NEVER_ENDED = "cudaErrorLaunchTimeout"  # as a driver's watchdog would call it
MAX_OUTPUT_CHARACTERS = 200_000


def in_a_sentence(device: str) -> str:
    return "the simulator" if device == SIMULATOR else device


def ending(error: str) -> str:
    """What became of a launch with this error."""
    return "did not end, and was stopped" if error == NEVER_ENDED else f"ended with {error}"


@dataclass(frozen=True)
class Thread:
    """`index` and `block` are `threadIdx` and `blockIdx`, less the axes that the launch lacks."""

    index: tuple[int, ...]
    block: tuple[int, ...]
    launch: int = 0
    number: int = field(default=0, repr=False)  # the simulator's name for it

    @property
    def warp(self) -> int:
        """Counted through the whole grid."""
        return self.number // WARP_SIZE

    @property
    def name(self) -> str:
        return f"thread {_spelled(self.index)}"

    @property
    def block_name(self) -> str:
        return f"block {_spelled(self.block)}"

    def __str__(self) -> str:
        return f"{self.name} of {self.block_name}"


def _spelled(coordinates: tuple[int, ...]) -> str:
    return str(coordinates[0] if len(coordinates) == 1 else coordinates)


@dataclass(frozen=True)
class Finding:
    """A fault that the simulator saw: one example, and how many times it happened."""

    kind: Kind
    line: int | None
    message: str
    count: int = 1
    thread: Thread | None = None
    variable: str | None = None
    index: int | None = None  # into the variable, flattened
    other_line: int | None = None  # the other side of a race, or the other barrier
    other_thread: Thread | None = None
    file: str = ""  # if `line` is in one of the learner's headers
    address: int | None = field(default=None, repr=False)  # the simulator's, which `Names` reads

    def __str__(self) -> str:
        repeats = f" ({self.count:,} times in all)" if self.count > 1 else ""
        return f"{self.kind}: {self.message}{repeats}"


@dataclass
class Outcome:
    """What one engine made of a plan."""

    device: str
    arrays: Mapping[Buffer, Array]
    variables: Mapping[Symbol, Array]
    output: str = ""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    was_checked: bool = False
    work: int = 0  # the simulator's instructions, weighted by cost
    refusals: dict[int, str] = field(default_factory=dict)  # by launch; these errors do not last
    lasting_error: str | None = None
    writers: Writers | None = None
    milliseconds: float | None = None
    why_not_gpu: str = ""  # for a run that a GPU was there to take

    @classmethod
    def unchanged(cls, device: str, plan: Plan, error: str) -> "Outcome":
        arrays = {buffer: buffer.content.copy() for buffer in plan.buffers}
        variables = {key: value.copy() for key, value in plan.variables.items()}
        return cls(device, arrays, variables, lasting_error=error)

    def keep_off_gpu(self, reason: str, advice: str = "") -> "Outcome":
        self.why_not_gpu = f"This ran on the simulator alone, because {reason}."
        self.notes.append(sentences(self.why_not_gpu, advice))
        return self

    @property
    def error(self) -> str | None:
        return next(iter(self.refusals.values()), self.lasting_error)


@dataclass(frozen=True)
class Options:
    """How to run a plan."""

    on: str = "auto"
    seed: int = 0
    patience: float = 1
    force: bool = False
    card: Card | None = None  # the simulator's limits, if not those of the GPU in use
    is_checked: bool = True  # a repeat on a GPU need not be
    keeps_writers: bool = False
    is_timed: bool = False


class Run:
    def __init__(self, plan: Plan, options: Options, outcome: Outcome, args: list[Any]) -> None:
        self.plan, self.options, self.outcome = plan, options, outcome
        self.args = args  # of the last launch, as it left them
        self.error, self.findings, self.notes = outcome.error, outcome.findings, outcome.notes
        self.output = outcome.output
        self.device = outcome.device
        self.was_checked = outcome.was_checked
        self.variables = {
            source_name(name).rpartition("::")[2]: array
            for (_, name), array in outcome.variables.items()
        }

    def summary(self, outcome: str) -> str:
        checks = counted(len(self.findings), "finding") if self.was_checked else "not checked"
        return f"On {in_a_sentence(self.device)}: {outcome}; {checks}."

    def remarks(self) -> list[str]:
        return [*(f"- {each}" for each in self.findings), *(f"Note: {each}" for each in self.notes)]

    def __repr__(self) -> str:
        lines = self.summary(self.error or "no error"), *self.remarks(), self.output
        return "\n".join(lines).rstrip()
