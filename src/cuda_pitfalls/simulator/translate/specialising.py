"""Leaves out the branches that a call's constant arguments rule out.

Debug code keeps them all: `__pipeline_memcpy_async` alone has one for each of 31 sizes and fills.
"""

import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.flow import ENDS_BLOCK
from cuda_pitfalls.simulator.translate.ops import (
    CALL,
    LABEL,
    LITERAL,
    Fixed,
    Op,
    Operand,
    Routine,
    jump,
    number,
)

_COMPARISON = re.compile(r"setp\.(eq|ne|lt|le|gt|ge)\.([sub])(\d+)")


def constants_among(operands: Sequence[Operand]) -> tuple[Fixed | None, ...]:
    return tuple(x if isinstance(x, Fixed) and x.source == LITERAL else None for x in operands)


def reachable_ops(routine: Routine, arguments: Sequence[Fixed | None]) -> list[Op]:
    """A register with one writer is written before it is read, so one walk finds its value."""
    ops = routine.ops
    writes = Counter([*routine.inputs, *(register for op in ops for register in op.outs)])
    known: dict[Operand, Fixed] = {
        register: value
        for register, value in zip(routine.inputs, arguments, strict=False)
        if value and writes[register] == 1
    }
    starts = {op.targets[0]: at for at, op in enumerate(ops) if op.kind == LABEL}
    kept: dict[int, Op] = {}
    pending = [0]
    while pending:
        at = pending.pop()
        if at in kept:
            continue
        op = ops[at]
        ins = tuple(known.get(each, each) for each in op.ins)
        if op.kind == CALL:
            op = replace(op, ins=ins)
        elif ins and all(constants := constants_among(ins)):
            values = [each.value for each in constants if each]
            if op.kind == codes.BRANCH:
                op = jump(op.targets[0 if values[0] else 1], op.place)
            elif op.is_move and writes[op.outs[0]] == 1 and constants[0]:
                known[op.outs[0]] = constants[0]
            elif (holds := _truth(op.name, values)) is not None and writes[op.outs[0]] == 1:
                known[op.outs[0]] = number(holds, 1)
        kept[at] = op
        pending += map(starts.__getitem__, op.targets) if op.kind in ENDS_BLOCK else [at + 1]
    return [kept[at] for at in sorted(kept)]


def _truth(opcode: str, values: list[int]) -> bool | None:
    if opcode == "not.pred":
        return not values[0]
    if not (found := _COMPARISON.fullmatch(opcode)):
        return None
    sign = 1 << int(found[3]) - 1 if found[2] == "s" else 0
    return bool(getattr(operator, found[1])(*(value ^ sign for value in values)))
