"""What a run gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.hardware import Card
from cuda_pitfalls.plan import Array, Buffer, Plan, Symbol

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

# For byte offsets into an array: a number for the block that last wrote each, or -1.
Writers: TypeAlias = Callable[[Buffer, Array], Array]

SIMULATOR = "simulator"
HOST_CRASH = "SIGSEGV"  # in place of a CUDA error, when the driver kills the host process
MAX_OUTPUT_CHARACTERS = 200_000


def in_a_sentence(device: str) -> str:
    return "the simulator" if device == SIMULATOR else device


@dataclass(frozen=True)
class Thread:
    """`index` and `block` are `threadIdx` and `blockIdx`, without the axes that the launch
    lacks.
    """

    index: tuple[int, ...]
    block: tuple[int, ...]
    launch: int = 0
    number: int = field(default=0, repr=False)  # the simulator's name for it

    def __str__(self) -> str:
        index, block = (each[0] if len(each) == 1 else each for each in (self.index, self.block))
        return f"thread {index} of block {block}"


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
    refusals: dict[int, str] = field(
        default_factory=dict
    )  # by launch; such an error is not lasting
    lasting_error: str | None = None
    writers: Writers | None = None
    milliseconds: float | None = None

    @classmethod
    def unchanged(cls, device: str, plan: Plan, error: str) -> "Outcome":
        arrays = {buffer: buffer.content.copy() for buffer in plan.buffers}
        variables = {key: value.copy() for key, value in plan.variables.items()}
        return cls(device, arrays, variables, lasting_error=error)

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
        self.output, self.device, self.was_checked = (
            outcome.output,
            outcome.device,
            outcome.was_checked,
        )
        self.variables = {
            source_name(name).rpartition("::")[2]: array
            for (_, name), array in outcome.variables.items()
        }

    def __repr__(self) -> str:
        count = len(self.findings)
        found = f"{count} finding{'s' * (count != 1)}" if self.was_checked else "not checked"
        where = "the simulator" if self.device == SIMULATOR else self.device
        lines = [f"Ran on {where}: {self.error or 'no error'}, {found}."]
        lines += [f"- {finding}" for finding in self.findings]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join([*lines, self.output]).rstrip()
