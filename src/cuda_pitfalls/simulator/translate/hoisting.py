"""Works out ahead of a loop, and once, the indices and addresses that no pass of it changes.

An op goes only if an access follows it on its line, and that access takes over its cost. So the
stepper still stops at each line, and schedules and budgets are those of the loop as it was written.
"""

import re

from cuda_pitfalls.simulator.instructions import lookup
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.ops import CALL, FRAME, Op, Operand, Register

_MOST_PER_LOOP = 48  # each takes a slot for as long as the loop runs
_OF_INTEGERS = re.compile(r"(?!mov)[a-z]+(\.[a-z]+)*(\.[sub]\d+)+")  # no NaN begins in one


def hoist(graph: flow.Graph, loops: list[flow.Loop]) -> None:
    """A variable that is never set is blamed on its first use, so there all stays in place."""
    if not loops or any(op.kind == codes.UNDEFINE for op in flow.all_ops(graph)):
        return
    writers, before = flow.writers_of(flow.all_ops(graph)), flow.predecessors(graph)
    steady = {register for register, ops in writers.items() if len(ops) == 1}
    order, seen = {name: place for place, name in enumerate(graph)}, set[int]()
    twins: dict[Operand, Operand] = {}
    for loop in loops:
        if loop.header in seen:  # it lies within another, which may enter it with new values
            continue
        seen.update(inside := set(loop.blocks))
        entries = {each for name in inside for each in before[name]} - inside
        if len(entries) == 1 and not any(op.kind == CALL for op in flow.all_ops(graph, inside)):
            blocks = [graph[name] for name in sorted(inside, key=order.__getitem__)]
            graph[entries.pop()][-1:-1] = _take_out(blocks, steady, twins)
    for op in flow.all_ops(graph) if twins else ():
        op.ins = tuple(twins.get(each, each) for each in op.ins)


def _take_out(
    blocks: list[list[Op]], steady: set[Register], twins: dict[Operand, Operand]
) -> list[Op]:
    """Of two ops that are alike, the second's register is noted as the twin of the first's."""
    changing = {register for block in blocks for op in block for register in op.outs}
    taken: dict[tuple[str, tuple[Operand, ...]], Op] = {}

    def is_taken(op: Op, access: Op) -> bool:
        if len(op.outs) != 1 or op.outs[0] not in steady or not _is_constant(op, changing):
            return False
        ins, cost = tuple(twins.get(each, each) for each in op.ins), _cost_of(op)
        if first := taken.get((op.name, ins)):
            twins[op.outs[0]] = first.outs[0]
        elif len(taken) < _MOST_PER_LOOP:  # it has no line, and the stepper takes it for dropped
            taken[op.name, ins] = Op(codes.COMPUTE, op.outs, ins, op.name, extra_cost=-cost)
        else:
            return False
        changing.remove(op.outs[0])
        access.extra_cost += cost
        return True

    for block in blocks:
        pairs = zip(block, _accesses_after(block), strict=True)
        block[:] = [op for op, access in pairs if not (access and is_taken(op, access))]
    return list(taken.values())


def _accesses_after(block: list[Op]) -> list[Op | None]:
    """For each op, the access that it leads up to on its line, with only arithmetic between."""
    found, access = list[Op | None](), None
    for op in reversed(block):
        if op.kind != codes.COMPUTE or (access and op.place != access.place):
            access = None
        found.append(access)
        access = op if op.touches_memory else access
    return found[::-1]


def _is_constant(op: Op, changing: set[Operand]) -> bool:
    in_frame = any(not isinstance(each, int) and each.source == FRAME for each in op.ins)
    return changing.isdisjoint(op.ins) and not in_frame and bool(_OF_INTEGERS.fullmatch(op.name))


def _cost_of(op: Op) -> int:
    found = lookup(op.name)
    assert found is not None, op.name
    return found.cost
