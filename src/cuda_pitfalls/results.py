"""What a run gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cuda_pitfalls.plan import Array, Buffer, Plan, Pointer, Symbol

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

SIMULATOR = "simulator"
HOST_CRASH = "SIGSEGV"  # in place of a CUDA error, when the driver kills the host process
MAX_OUTPUT_CHARACTERS = 200_000


@dataclass(frozen=True)
class Thread:
    """`index` and `block` are `threadIdx` and `blockIdx`, without the axes that the launch lacks."""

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
    pointer: Pointer | None = field(default=None, repr=False)  # where in an array, in bytes

    def __str__(self) -> str:
        repeats = f" ({self.count:,} times in all)" if self.count > 1 else ""
        return f"{self.kind}: {self.message}{repeats}"


@dataclass
class Outcome:
    """What one engine made of a plan."""

    device: str
    arrays: Mapping[Buffer, Array]
    variables: Mapping[Symbol, Array]
    error: str | None = None
    output: str = ""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def unchanged(cls, device: str, plan: Plan, error: str) -> "Outcome":
        arrays = {buffer: buffer.content.copy() for buffer in plan.buffers}
        return cls(device, arrays, {key: value.copy() for key, value in plan.variables.items()}, error)


@dataclass(frozen=True, repr=False)
class Run:
    args: list[Any]  # of the last launch, as it left them
    error: str | None
    findings: list[Finding]
    notes: list[str]
    output: str
    device: str
    variables: dict[str, Array]
    was_checked: bool  # False if the simulator could not run it
    plan: Plan
    seed: int
    arrays: Mapping[Buffer, Array]

    def __repr__(self) -> str:
        count = len(self.findings)
        found = f"{count} finding{'s' * (count != 1)}" if self.was_checked else "not checked"
        where = "the simulator" if self.device == SIMULATOR else self.device
        lines = [f"Ran on {where}: {self.error or 'no error'}, {found}."]
        lines += [f"- {finding}" for finding in self.findings]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join([*lines, self.output]).rstrip()
