"""Recursive calls, as jumps and a stack in the thread's local memory.

A callee's frame begins with the number of the call, and then its arguments or results, eight bytes
each. The caller saves every register that it still needs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.ops import (
    CALL,
    FRAME,
    RETURN,
    Fixed,
    Numbering,
    Op,
    Operand,
    Place,
    Routine,
    bits_of,
    jump,
    label,
    number,
)
from cuda_pitfalls.simulator.translate.special import FRAME_POINTER
from cuda_pitfalls.simulator.translate.symbols import WHOLE, address_of
from cuda_pitfalls.support.rounding import round_up

STACK_BYTES = 32 * 1024
_STACK = Fixed(FRAME, 64, address_of(codes.LOCAL, WHOLE))


def link_bytes(routine: Routine) -> int:
    results = max((len(op.ins) for op in routine.ops if op.kind == RETURN), default=0)
    arguments = len(routine.inputs) + 1  # the last may be a path, for barriers
    return round_up(8 * (1 + max(arguments, results)), codes.FRAME_UNIT)


def _slot(value: Operand, offset: int) -> dict[str, Any]:
    return {"width": bits_of(value) // 8, "alignment": 1, "offset": offset}


class Linker:
    def __init__(self, numbering: Numbering, functions: Iterable[str]) -> None:
        self._fresh = numbering
        self._entries = {name: numbering.label() for name in functions}
        self._exits = {name: numbering.label() for name in self._entries}
        self._return_points: dict[str, list[int]] = defaultdict(list)

    def load(
        self, values: Iterable[Operand], start: int, place: Place | None = None
    ) -> Iterator[Op]:
        for n, value in enumerate(values):
            held = self._fresh.register(16) if bits_of(value) == 1 else value
            yield Op(codes.LOAD, (held,), (_STACK,), place=place, **_slot(held, start + 8 * n))
            if held != value:
                yield Op(codes.COMPUTE, (value,), (held, number(0, 16)), "setp.ne.u16", place)

    def _store(self, values: Iterable[Operand], start: int, place: Place | None) -> Iterator[Op]:
        for n, value in enumerate(values):
            held = self._fresh.register(16) if bits_of(value) == 1 else value
            if held != value:
                yield Op(
                    codes.COMPUTE, (held,), (number(1, 16), number(0, 16), value), "selp.u16", place
                )
            slot = _slot(held, start + 8 * n)
            yield Op(codes.STORE, (), (_STACK, held), place=place, access=codes.WRITE, **slot)

    def expand(
        self, name: str, graph: flow.Graph, frame_bytes: int, marks_locals: bool
    ) -> list[Op]:
        """The function's ops, with no CALL or RETURN left. The frame pointer holds the mark."""
        saved = {
            id(op): sorted(live.difference(op.outs))
            for op, live in flow.backwards(graph)
            if op.kind == CALL
        }
        ops = [label(self._entries[name])] if name in self._entries else []
        for op in flow.to_ops(graph):
            if op.kind == CALL:
                ops += self._call(op, saved[id(op)], frame_bytes)
            elif op.kind == RETURN:
                ops += [*self._store(op.ins, 8, op.place), jump(self._exits[name], op.place)]
            else:
                ops.append(op)
        return list(self._in_own_frame(ops)) if marks_locals or name in self._entries else ops

    def returns(self, name: str) -> list[Op]:
        """The way back to each caller. Call this once every function is expanded."""
        point = self._fresh.register(32)
        ops = [label(self._exits[name]), *self._in_own_frame(self.load([point], 0))]
        for target in self._return_points[name]:
            matches, onward = self._fresh.register(1), self._fresh.label()
            ops.append(Op(codes.COMPUTE, (matches,), (point, number(target, 32)), "setp.eq.u32"))
            ops += [Op(codes.BRANCH, (), (matches,), targets=(target, onward)), label(onward)]
        return [*ops, Op(codes.TRAP, name="overwrote its own call stack"), Op(codes.EXIT)]

    def _call(self, op: Op, saved: list[int], frame_bytes: int) -> Iterator[Op]:
        back, place = self._fresh.label(), op.place
        self._return_points[op.name].append(back)
        callee_frame = round_up(frame_bytes + 8 * len(saved), codes.FRAME_UNIT)
        step = number(callee_frame // codes.FRAME_UNIT << codes.FRAME_SHIFT, 64)
        yield from self._store(saved, frame_bytes, place)
        yield from self._store([number(back, 32), *op.ins], callee_frame, place)
        yield Op(codes.COMPUTE, (FRAME_POINTER,), (FRAME_POINTER, step), "add.s64", place)
        yield from (jump(self._entries[op.name], place), label(back))
        yield Op(codes.COMPUTE, (FRAME_POINTER,), (FRAME_POINTER, step), "sub.s64", place)
        yield from self.load(saved, frame_bytes, place)
        yield from self.load(op.outs, callee_frame + 8, place)

    def _in_own_frame(self, ops: Iterable[Op]) -> Iterator[Op]:
        for op in ops:
            ins = list(op.ins)
            for n, operand in enumerate(ins):
                if isinstance(operand, Fixed) and operand.source == FRAME:
                    ins[n] = self._fresh.register(64)
                    yield Op(
                        codes.COMPUTE, (ins[n],), (operand, FRAME_POINTER), "add.s64", op.place
                    )
            op.ins = tuple(ins)
            yield op


def charge_frames(routine: Routine, frames: Mapping[str, int]) -> None:
    """Have each call count the stack that it takes on a GPU."""
    ops, routine.ops = routine.ops, []
    for op in ops:
        if op.kind == CALL and (size := frames.get(op.name)):
            enter, leave = (Op(codes.GROW_STACK, place=op.place, offset=n) for n in (size, -size))
            routine.ops += enter, op, leave
        else:
            routine.ops.append(op)
