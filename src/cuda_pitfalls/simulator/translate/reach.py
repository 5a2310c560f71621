"""Which regions each access can reach, so that races are tracked only where one is possible."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import special
from cuda_pitfalls.simulator.translate.ops import (
    ADDRESS,
    ARGUMENT,
    CALL,
    FRAME,
    Op,
    Operand,
    bits_of,
)
from cuda_pitfalls.simulator.translate.symbols import region_of

# A root is a region, as (space, index), or an argument, as (ARGUMENTS, its offset), or ANYWHERE:
# a pointer read from memory, which can be to any root that was written there.
Root = tuple[int, int]
ARGUMENTS = -1
ANYWHERE: Root = (codes.NOWHERE, 0)
STACK: Root = (codes.LOCAL, 0)
HEAP: Root = (codes.HEAP, 0)


class Use(NamedTuple):
    classes: int = 0
    narrowest: int = 8
    is_cached: bool = False  # whether `__ldg` reads it

    def merged(self, other: "Use") -> "Use":
        narrowest = min(self.narrowest, other.narrowest)
        return Use(self.classes | other.classes, narrowest, self.is_cached or other.is_cached)


@dataclass
class Reach:
    uses: dict[Root, Use] = field(default_factory=dict)
    stored: set[Root] = field(default_factory=set)
    accesses: list[tuple[Op, frozenset[Root]]] = field(default_factory=list)

    def add(self, root: Root, use: Use) -> None:
        self.uses[root] = use.merged(self.uses.get(root, Use()))

    def of(self, root: Root, is_stored: bool) -> Use:
        use = self.uses.get(root, Use())
        return use.merged(self.uses.get(ANYWHERE, Use())) if is_stored else use


class Roots:
    """Follows pointers through every computation, whatever the order of the ops."""

    def __init__(self, ops: list[Op]) -> None:
        self._found: dict[Operand, frozenset[Root]] = {}
        readers: dict[Operand, list[Op]] = defaultdict(list)
        for op in ops:
            for register in op.registers_read():
                readers[register].append(op)
        pending = ops[::-1]
        while pending:
            op = pending.pop()
            roots = self._of_results(op)
            for register in op.registers_written() if roots else ():
                if not roots <= self.of(register):
                    self._found[register] = roots | self.of(register)
                    pending += readers[register]

    def of(self, operand: Operand) -> frozenset[Root]:
        if isinstance(operand, int):
            return self._found.get(operand, frozenset())
        if operand.source == ARGUMENT and operand.size == 8:
            return frozenset([(ARGUMENTS, operand.value - special.PARAMETERS_START)])
        if operand.source in (ADDRESS, FRAME):
            return frozenset([STACK if operand.source == FRAME else region_of(operand.value)])
        return frozenset()

    def is_private(self, op: Op) -> bool:
        return self.of(op.ins[0]) == {STACK}

    def _of_results(self, op: Op) -> frozenset[Root]:
        if op.kind == codes.MALLOC:
            return frozenset([HEAP])
        if op.kind not in (codes.COMPUTE, codes.COLLECTIVE):
            return frozenset([ANYWHERE] if op.width == 8 or not op.touches_memory else [])
        if op.name.startswith("setp"):
            return frozenset()
        # Two halves that were read from memory may be a pointer.
        return frozenset([ANYWHERE] if op.name == "pack.b32.2" else []).union(*map(self.of, op.ins))


def _classes_of(op: Op, has_fences: bool) -> int:
    classes = {op.access}
    if op.access == codes.FLAG_WRITE:
        classes = {codes.WRITE, codes.FLAG_WRITE} if has_fences else {codes.WRITE}
    if op.kind == codes.ATOMIC and op.variant == codes.COMPARE_AND_SWAP:
        classes.add(op.access - 1)
    if codes.WRITE in classes:
        classes.add(codes.OVERWRITTEN)
    return sum(1 << each for each in classes)


def survey(ops: list[Op], has_fences: bool) -> Reach:
    roots, reach = Roots(ops), Reach()
    for op in ops:
        if op.touches_memory:
            reach.accesses.append((op, roots.of(op.ins[0]) - {STACK}))
            use = Use(_classes_of(op, has_fences), op.width, bool(op.order & codes.READ_ONLY_CACHE))
            for root in roots.of(op.ins[0]):
                reach.add(root, use)
            reach.stored.update(*map(roots.of, op.ins[1:]))
    return reach


def may_share_locals(ops: list[Op]) -> bool:
    """Whether a thread may hand the address of a local variable to another."""
    roots = Roots(ops)
    reloaded = {op.outs[0] for op in ops if op.kind == codes.LOAD and roots.is_private(op)}
    keeps_one, shares_kept = False, False
    for op in ops:
        if op.kind == codes.COLLECTIVE and any(STACK in roots.of(each) for each in op.ins[:1]):
            return True
        values = op.ins[1:] if op.touches_memory else op.ins if op.kind == CALL else ()
        for value in (each for each in values if bits_of(each) == 64):
            targets = roots.of(op.ins[0]) - {STACK} if op.touches_memory else frozenset()
            if targets and STACK in roots.of(value):
                return True
            keeps_one |= STACK in roots.of(value)
            shares_kept |= value in reloaded and bool(targets - {ANYWHERE})
    return keeps_one and shares_kept
