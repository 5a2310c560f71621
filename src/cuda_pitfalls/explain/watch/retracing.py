"""Takes one thread through its functions as they were written, beside the rows that it ran.

The rows keep no variables: ops were dropped, and registers share slots. So an op that became a row
takes its results from the thread's beats, and one that was dropped is worked out here.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cuda_pitfalls.device.footage import Footage
from cuda_pitfalls.simulator.instructions import handlers
from cuda_pitfalls.simulator.naming import Names
from cuda_pitfalls.simulator.native.primitives import call
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.storage import address_in, zeroed
from cuda_pitfalls.simulator.translate import inlining, ops, special
from cuda_pitfalls.simulator.translate.ops import Fixed, Op, Operand, Register, Routine, Trail
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.symbols import Symbols
from cuda_pitfalls.work.plan import Array

_SLOT_WORDS = codes.WARP_SIZE
_MOST_OPS_PER_BEAT = 100_000
_NO_ROWS = (codes.JUMP, codes.BRANCH, codes.CONFINE)


class Value(NamedTuple):
    bits: int
    is_unset: bool = False


UNKNOWN = Value(0, True)


class Beat(NamedTuple):
    row: Op
    shot: int
    outs: list[Value]
    ins: list[Value]


@dataclass
class Activation:
    """One call of a function."""

    function: str
    routine: Routine
    trail: Trail
    registers: dict[Register, Value] = field(default_factory=dict)
    at: int = 0
    frame: int = 0  # as a local address holds it


@dataclass(frozen=True)
class Written:
    """A kernel's functions, before any was copied into another."""

    routines: dict[str, Routine]
    recursive: list[str]
    with_rows: frozenset[tuple[Trail, int]]


@functools.lru_cache(maxsize=4)
def as_written(program: Translation) -> Written:
    module = program.kernel.module
    routines = inlining.lower_reachable(program.kernel.symbol, Symbols(module, module.ptx))
    rows = frozenset((op.trail, op.serial) for op in program.code.ops if _is_followed(op))
    return Written(routines, inlining.recursive_functions(routines), rows)


def _is_followed(row: Op) -> bool:
    return row.serial > 0 and row.kind not in _NO_ROWS


class Retracing:
    def __init__(self, names: Names, thread: int, footage: Footage) -> None:
        self.written, self._names = as_written(names.program), names
        kernel = names.launch.kernel.symbol
        self.stack = [Activation(kernel, self.written.routines[kernel], (kernel,))]
        self._beats, self._table = self._read(footage), footage.arguments
        block, inside = divmod(thread, names.launch.thread_span)
        warp, lane = divmod(inside, codes.WARP_SIZE)
        self._preset = special.preset_registers(names.launch.block)[warp, :, lane].tolist()
        self._preset[:3] = np.unravel_index(block, names.launch.grid, order="F")
        self._labels = functools.cache(self._labels_of)

    def ops(self) -> Iterator[tuple[Op, Beat | None]]:
        """Each just before it takes effect, with its beat if it has one, until those run out."""
        idle = 0
        while idle < _MOST_OPS_PER_BEAT:
            top, beat = self.stack[-1], None
            op = top.routine.ops[top.at]
            if (top.trail, op.serial) in self.written.with_rows:
                beat, idle = next(self._beats, None), 0
                if not beat or (beat.row.trail, beat.row.serial) != (top.trail, op.serial):
                    return
            yield op, beat
            top.at, idle = top.at + 1, idle + 1
            if op.kind == codes.EXIT:
                return
            self._carry_out(top, op, beat)

    def _carry_out(self, top: Activation, op: Op, beat: Beat | None) -> None:
        registers = top.registers
        if beat:
            registers.update(zip(op.registers_written(), beat.outs, strict=False))
            if op.kind == codes.ENTER_FRAME:
                top.frame = frame_of(beat.ins[0].bits)
        elif op.kind == codes.JUMP or op.kind == codes.BRANCH:
            is_taken = op.kind == codes.JUMP or self._value(top, op.ins[0]).bits
            top.at = self._labels(top.function)[op.targets[0 if is_taken else 1]]
        elif op.kind == ops.CALL:
            routine, is_recursive = self.written.routines[op.name], self.written.recursive
            trail = (op.name,) if op.name in is_recursive else (*top.trail, op.serial)
            given = dict(zip(routine.inputs, (self._value(top, x) for x in op.ins), strict=False))
            self.stack.append(Activation(op.name, routine, trail, given))
        elif op.kind == ops.RETURN:
            self.stack.pop()
            caller, results = self.stack[-1], [self._value(top, x) for x in op.ins]
            taking = caller.routine.ops[caller.at - 1].registers_written()
            caller.registers.update(zip(taking, results, strict=False))
        elif op.is_move or op.kind == ops.MEMBER:
            registers[op.registers_written()[0]] = self._value(top, op.ins[0])
        elif op.kind == codes.COMPUTE:
            given_values = tuple([self._value(top, x) for x in op.ins])
            found = _computed(op.name, given_values, tuple(map(ops.bits_of, op.outs)))
            registers.update(zip(op.registers_written(), found, strict=True))

    def _value(self, top: Activation, operand: Operand) -> Value:
        if not isinstance(operand, Fixed):
            return top.registers.get(operand, UNKNOWN)
        if operand.source == ops.ARGUMENT:
            return Value(int.from_bytes(self._table[operand.value :][: operand.size], "little"))
        if operand.source == ops.PRESET:
            return Value(int(self._preset[operand.value // (4 * codes.WARP_SIZE)]))
        frame = top.frame << codes.FRAME_SHIFT if operand.source == ops.FRAME else 0
        bits = self._names.program.symbols.final_value(operand) + frame
        return Value(bits & (1 << operand.bits) - 1)

    def _labels_of(self, function: str) -> dict[int, int]:
        own = self.written.routines[function].ops
        return {op.targets[0]: at for at, op in enumerate(own) if op.kind == ops.LABEL}

    def _read(self, footage: Footage) -> Iterator[Beat]:
        rows, beats = self._names.program.code.ops, footage.beats
        for start in range(0, len(beats), 4096):
            part = beats[start : start + 4096]
            columns = (part[name].tolist() for name in ("pc", "shot", "unset"))
            operands = part["operands"].view(np.uint64).tolist()
            for pc, shot, unset, numbers in zip(*columns, operands, strict=True):
                if _is_followed(row := rows[pc]):
                    outs, count = len(row.outs), len(row.outs) + len(row.ins)
                    held = numbers[: count if not row.table else 0]
                    found = [Value(bits, unset >> n & 1 == 1) for n, bits in enumerate(held)]
                    yield Beat(row, shot, found[:outs], found[outs:])


def frame_of(address: int) -> int:
    return address >> codes.FRAME_SHIFT & codes.FRAME_MASK


@functools.cache
def _workbench() -> tuple[Array, Array]:
    slots = zeroed(8 * _SLOT_WORDS * codes.MAX_OPERANDS).view(np.uint64)
    return slots, 8 * _SLOT_WORDS * np.arange(codes.MAX_OPERANDS)


@functools.cache
def _handler(opcode: str) -> int:
    return handlers.addresses([opcode])[opcode]


@functools.lru_cache(maxsize=4096)
def _computed(opcode: str, given: tuple[Value, ...], widths: tuple[int, ...]) -> list[Value]:
    """By the machine's own handler, in lane 0."""
    (slots, offsets), is_unset = _workbench(), any(each.is_unset for each in given)
    for number, each in enumerate(given, len(widths)):
        slots[number * _SLOT_WORDS] = each.bits
    call(_handler(opcode), address_in(slots), 0, address_in(offsets), 1)
    return [
        Value(int(slots[number * _SLOT_WORDS]) & (1 << bits) - 1, is_unset)
        for number, bits in enumerate(widths)
    ]
