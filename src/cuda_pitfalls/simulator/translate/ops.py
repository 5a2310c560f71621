"""The form that a program has between PTX and rows."""

import operator
from dataclasses import dataclass, field, fields
from typing import NamedTuple, TypeAlias

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.support.errors import CannotSimulateError
from cuda_pitfalls.work.calls import Place as Place

# Kinds of op that never become rows.
LABEL, CALL, RETURN, MEMBER = -1, -2, -3, -4

# Where a fixed operand's value comes from. An ADDRESS is a literal that points into a region, and
# a FRAME one points into the frame of the function that holds it. An ARGUMENT is at offset `value`
# of the launch's table; a PRESET one is at that offset of the warp's registers.
LITERAL, ADDRESS, FRAME, ARGUMENT, PRESET = range(5)

MAX_NESTING = 200
_WIDTHS = (1, 16, 32, 64)


class Fixed(NamedTuple):
    """An operand that no op changes."""

    source: int
    bits: int
    value: int
    size: int = 0  # of an ARGUMENT, in bytes


Register: TypeAlias = int  # a number times four, plus its place in _WIDTHS
Operand: TypeAlias = Register | Fixed
Trail: TypeAlias = tuple[str | int, ...]  # a function, and the serial of each call from there on
Living: TypeAlias = tuple[tuple[int, int], ...]  # the local regions in scope, each with its frame


@dataclass(slots=True)
class Op:
    kind: int
    outs: tuple[Operand, ...] = ()
    ins: tuple[Operand, ...] = ()
    name: str = ""  # an opcode, a callee, or what a message says
    place: Place | None = None
    targets: tuple[int, ...] = ()  # labels; a BRANCH goes to the first if its input holds
    variant: int = 0
    width: int = 0
    alignment: int = 0
    offset: int = 0
    access: int = 0
    order: int = 0
    barred: int = 0
    extra_cost: int = 0  # of ops that were moved ahead of its loop; below 0 for one of those
    table: int = 0  # the address of its Permutation or Product
    forms: int = 0  # of a library call's result and operands
    living: Living = ()
    serial: int = 0  # its place in its function as that was written, from 1 on
    trail: Trail = ()  # to this copy of its function
    is_float: bool = False  # of an access, where the PTX says so
    is_continuation: bool = False  # a later element of a vector access
    spare_lanes: int = 0  # of a whole warp's access, those that need not give an address
    loop: Place | None = None  # the loop to blame if this op is still running when time is up

    def copy(self) -> "Op":
        return Op(*_fields_of(self))

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    @property
    def touches_memory(self) -> bool:
        return codes.LOAD <= self.kind <= codes.ATOMIC

    @property
    def reads_memory(self) -> bool:
        return self.kind in (codes.LOAD, codes.ATOMIC)

    @property
    def is_move(self) -> bool:
        return self.kind == codes.COMPUTE and self.name.startswith("mov.")

    def registers_read(self) -> list[Register]:
        return [operand for operand in self.ins if isinstance(operand, int)]

    def registers_written(self) -> list[Register]:
        return [operand for operand in self.outs if isinstance(operand, int)]


_fields_of = operator.attrgetter(*(each.name for each in fields(Op)))


@dataclass
class Numbering:
    """Hands out registers and labels that are not in use."""

    count: int = 0

    def register(self, bits: int) -> Register:
        return self.label() + _WIDTHS.index(bits)

    def label(self) -> int:
        self.count += 4
        return self.count


@dataclass
class Routine:
    """A function's ops. Its arguments arrive in `inputs`, and RETURN reads its results."""

    ops: list[Op] = field(default_factory=list)
    numbering: Numbering = field(default_factory=Numbering)
    inputs: list[Register] = field(default_factory=list)
    frame_bytes: int = 0
    register_names: dict[Register, str] = field(default_factory=dict)  # in the PTX
    labelled: dict[str, Op] = field(default_factory=dict)  # the op after each label of the PTX


def check_nesting(depth: int, what: str) -> None:
    if depth > MAX_NESTING:
        raise CannotSimulateError(
            f"The kernel's {what} are nested deeper than the simulator's limit of {MAX_NESTING}."
        )


def bits_of(operand: Operand) -> int:
    return _WIDTHS[operand & 3] if isinstance(operand, int) else operand.bits


def number(value: int, bits: int) -> Fixed:
    return Fixed(LITERAL, bits, value & (1 << bits) - 1)


def move(to: Operand, source: Operand, place: Place | None = None) -> Op:
    name = "mov.pred" if bits_of(to) == 1 else f"mov.b{bits_of(to)}"
    return Op(codes.COMPUTE, (to,), (source,), name, place)


def label(name: int) -> Op:
    return Op(LABEL, targets=(name,))


def jump(target: int, place: Place | None = None) -> Op:
    return Op(codes.JUMP, place=place, targets=(target,))
