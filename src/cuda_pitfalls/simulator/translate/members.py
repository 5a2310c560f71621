"""Confines each pointer that came from a member array to that array.

The array's address goes along in a register of its own, through copies and sums. A pointer that has
been through memory, or that may come from elsewhere, is confined only to its whole variable.
"""

from collections import defaultdict
from dataclasses import replace
from typing import TypeAlias

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.ops import MEMBER, Fixed, Numbering, Op, Operand, move

# The member arrays that a pointer lies in, outermost first: of each, its name, and then its
# size and its element's.
Nesting: TypeAlias = tuple[tuple[str, tuple[Operand, ...]], ...]
_KEEP_A_POINTER = ("mov.b64", "add.s64", "add.u64")


def confine(graph: flow.Graph, numbering: Numbering) -> None:
    ops = list(flow.all_ops(graph))
    if not any(op.kind == MEMBER for op in ops):
        return
    nestings = _nestings(ops)
    starts = {
        pointer: [numbering.register(64) for _ in nesting] for pointer, nesting in nestings.items()
    }
    for name, block in graph.items():
        graph[name] = new = []
        for op in block:
            if op.touches_memory and op.ins[0] in nestings:
                for (member, sizes), start in zip(
                    nestings[op.ins[0]], starts[op.ins[0]], strict=True
                ):
                    ins = op.ins[0], start, *sizes
                    new.append(
                        replace(
                            op, kind=codes.CONFINE, variant=op.kind, outs=(), ins=ins, name=member
                        )
                    )
            if op.outs and op.outs[0] in nestings:
                inherited = [start for each in op.ins for start in starts.get(each, ())]
                given = [*inherited, op.ins[0]] if op.kind == MEMBER else inherited
                new += map(move, starts[op.outs[0]], given)
            new.append(move(op.outs[0], op.ins[0], op.place) if op.kind == MEMBER else op)


def _nestings(ops: list[Op]) -> dict[Operand, Nesting]:
    """Of the registers whose every writer gives them the same one."""
    readers: dict[Operand, list[Op]] = defaultdict(list)
    for op in ops:
        for register in op.registers_read():
            readers[register].append(op)
    writers = flow.writers_of(ops)
    unsure: set[Operand] = set()
    while True:
        found: dict[Operand, Nesting] = {}
        pending = [op for op in ops[::-1] if op.kind == MEMBER]
        while pending:
            op = pending.pop()
            if (
                (nesting := _nesting_of(op, found))
                and op.outs[0] not in unsure
                and op.outs[0] not in found
            ):
                found[op.outs[0]] = nesting
                pending += readers[op.outs[0]]
        mixed = {
            register
            for register, its_writers in writers.items()
            if register in found
            and any(_nesting_of(op, found) != found[register] for op in its_writers)
        }
        if not mixed:
            return found
        unsure |= mixed


def _nesting_of(op: Op, found: dict[Operand, Nesting]) -> Nesting:
    given = [found[each] for each in op.ins if each in found]
    if op.kind == MEMBER:
        return *(given[0] if given else ()), (op.name, op.ins[1:])
    return given[0] if len(given) == 1 and op.name in _KEEP_A_POINTER else ()


def drop_settled(graph: flow.Graph) -> None:
    """An access at a constant offset within its array needs no check."""

    def is_settled(op: Op) -> bool:
        address, start, size, _ = op.ins
        assert isinstance(size, Fixed)
        return address == start and 0 <= op.offset <= size.value - op.width

    for block in graph.values():
        block[:] = [op for op in block if not (op.kind == codes.CONFINE and is_settled(op))]
