"""Control flow: basic blocks, liveness, loops, and the order in which blocks are laid out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.ops import (
    LABEL,
    RETURN,
    Numbering,
    Op,
    Register,
    check_nesting,
    jump,
    label,
)

# By label, the entry first. A block's last op names its successors.
Graph: TypeAlias = dict[int, list[Op]]

ENDS_BLOCK = (codes.JUMP, codes.BRANCH, codes.EXIT, RETURN)


class Loop(NamedTuple):
    header: int
    blocks: list[int]


def successors(block: list[Op]) -> tuple[int, ...]:
    return block[-1].targets


def all_ops(graph: Graph, labels: Iterable[int] | None = None) -> Iterator[Op]:
    return (op for name in (graph if labels is None else labels) for op in graph[name])


def to_graph(ops: Iterable[Op], numbering: Numbering) -> Graph:
    entry = numbering.label()
    graph: Graph = {entry: []}
    block: list[Op] | None = graph[entry]
    for op in ops:
        if op.kind == LABEL:
            if block is not None:
                block.append(jump(op.targets[0]))
            block = graph[op.targets[0]] = []
        elif block is not None:
            block.append(op)
            block = None if op.kind in ENDS_BLOCK else block
    return reachable(graph)


def to_ops(graph: Graph) -> list[Op]:
    return [op for name, block in graph.items() for op in (label(name), *block)]


def reachable(graph: Graph) -> Graph:
    reached = set(_post_order(graph, [next(iter(graph))], set(graph)))
    return {name: block for name, block in graph.items() if name in reached}


def predecessors(graph: Graph) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {name: [] for name in graph}
    for name, block in graph.items():
        for target in successors(block):
            found[target].append(name)
    return found


def live_in(graph: Graph) -> dict[int, set[Register]]:
    live: dict[int, set[Register]] = {}
    written: dict[int, set[Register]] = {}
    for name, block in graph.items():
        live[name], written[name] = set(), set()
        for op in block:
            live[name].update(r for r in op.registers_read() if r not in written[name])
            written[name].update(op.registers_written())
    before, pending = predecessors(graph), dict.fromkeys(graph)
    while pending:
        name, _ = pending.popitem()
        for earlier in before[name]:
            if more := live[name] - written[earlier] - live[earlier]:
                live[earlier] |= more
                pending[earlier] = None
    return live


def backwards(graph: Graph) -> Iterator[tuple[Op, set[Register]]]:
    """Each op, with the registers that are live after it. The set is reused."""
    live_at = live_in(graph)
    for block in graph.values():
        live = {register for target in successors(block) for register in live_at[target]}
        for op in reversed(block):
            yield op, live
            live.difference_update(op.registers_written())
            live.update(op.registers_read())


def writers_of(ops: Iterable[Op]) -> dict[Register, list[Op]]:
    writers: dict[Register, list[Op]] = defaultdict(list)
    for op in ops:
        for register in op.registers_written():
            writers[register].append(op)
    return dict(writers)


def sources_of(
    registers: Iterable[Register],
    writers: dict[Register, list[Op]],
    follows: Callable[[Op], bool] = lambda _: True,
) -> set[Register]:
    """`registers`, and all that they are computed from."""
    found = set(registers)
    pending = list(found)
    while pending:
        for op in filter(follows, writers.get(pending.pop(), ())):
            more = set(op.registers_read()) - found
            found |= more
            pending += more
    return found


def arrange(graph: Graph) -> tuple[Graph, list[Loop]]:
    """Lay each block out after all that lead to it, and each loop in one piece.

    Running the lowest pc first then brings divergent lanes together again. Outer loops come first.
    """
    before, order, loops = predecessors(graph), [], []

    def place(starts: Iterable[int], allowed: set[int], depth: int) -> None:
        check_nesting(depth, "loops")
        unplaced = set(allowed)
        for first in reversed(_post_order(graph, starts, allowed)):
            if first not in unplaced:
                continue
            cycle = [first]
            unplaced.remove(first)
            for name in cycle:
                more = unplaced.intersection(before[name])
                unplaced -= more
                cycle += sorted(more)
            order.append(first)
            if len(cycle) > 1 or first in successors(graph[first]):
                loops.append(Loop(first, cycle))
                place(successors(graph[first]), set(cycle[1:]), depth + 1)

    place([next(iter(graph))], set(graph), 0)
    return {name: graph[name] for name in order}, loops


def _post_order(graph: Graph, starts: Iterable[int], allowed: set[int]) -> list[int]:
    # Later labels are visited first, so that the reverse of this order follows the source.
    order, unseen = [], set(allowed)
    stack: list[tuple[int, Iterator[int]]] = [(0, iter(sorted(starts, reverse=True)))]
    while stack:
        _, rest = stack[-1]
        if (target := next((each for each in rest if each in unseen), None)) is None:
            order.append(stack.pop()[0])
        else:
            unseen.remove(target)
            stack.append((target, iter(sorted(successors(graph[target]), reverse=True))))
    return order[:-1]
