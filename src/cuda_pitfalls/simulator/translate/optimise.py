"""Takes the padding out of debug code. No memory access is removed, added or moved.

A register that one op alone writes is *steady*: that op comes before every read of it, so what it
computed from steady operands can be computed again wherever the register is read.
"""

from collections import defaultdict
from dataclasses import replace

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.ops import (
    ADDRESS,
    FRAME,
    LITERAL,
    Fixed,
    Numbering,
    Op,
    Operand,
    Register,
    bits_of,
    move,
    number,
)

_SUMS = {f"{name}.{t}" for name in ("add", "sub") for t in ("f32", "f64")}


def optimise(graph: flow.Graph, numbering: Numbering) -> flow.Graph:
    rewriter = _Rewriter(graph, numbering)
    for op in flow.all_ops(flow.arrange(graph)[0]):
        rewriter.simplify(op)
    _drop_unused(graph)
    rewriter.contract(graph)
    _drop_unused(graph)
    return shorten_jumps(graph)


def _literal(operand: Operand) -> int | None:
    return operand.value if isinstance(operand, Fixed) and operand.source == LITERAL else None


class _Rewriter:
    def __init__(self, graph: flow.Graph, numbering: Numbering) -> None:
        writers = flow.writers_of(flow.all_ops(graph))
        self._writer = {register: ops[0] for register, ops in writers.items() if len(ops) == 1}
        self._numbering = numbering

    def _made_by(self, operand: Operand, *opcodes: str) -> Op | None:
        """The op behind a steady operand, if it is one of `opcodes` and its inputs are steady."""
        op = self._writer.get(operand) if isinstance(operand, int) else None
        if op and op.kind == codes.COMPUTE and op.name.startswith(opcodes):
            return op if all(each in self._writer for each in op.registers_read()) else None
        return None

    def simplify(self, op: Op) -> None:
        op.ins = tuple(
            copy.ins[0] if (copy := self._made_by(each, "mov.")) else each for each in op.ins
        )
        if op.kind == codes.BRANCH:
            while negation := self._made_by(op.ins[0], "not.pred"):
                op.ins, op.targets = negation.ins, op.targets[::-1]
            if (known := _literal(op.ins[0])) is not None:
                op.kind, op.ins, op.targets = codes.JUMP, (), (op.targets[0 if known else 1],)
        elif (
            op.name == "cvt.u64.u32"
            and isinstance(op.ins[0], Fixed)
            and op.ins[0].source == ADDRESS
        ):
            op.name, op.ins = "mov.b64", (op.ins[0]._replace(bits=64),)  # it keeps its region
        elif op.kind == codes.COMPUTE and len(op.ins) == 2:
            if op.name in ("add.s64", "add.u64", "add.s32"):
                self._simplify_sum(op)
            elif op.name == "widen.shared" and all(
                isinstance(x, Fixed) and x.source == ADDRESS for x in op.ins
            ):
                op.name, op.ins = "mov.b64", op.ins[:1]
            elif op.name.startswith(("div.u", "rem.u")):
                self._divide_by_power_of_two(op)

    def _divide_by_power_of_two(self, op: Op) -> None:
        divisor, bits = _literal(op.ins[1]), bits_of(op.ins[0])
        if divisor and divisor.bit_count() == 1:
            if op.name.startswith("div"):
                op.name, op.ins = f"shr.u{bits}", (op.ins[0], number(divisor.bit_length() - 1, 32))
            else:
                op.name, op.ins = f"and.b{bits}", (op.ins[0], number(divisor - 1, bits))

    def _simplify_sum(self, op: Op) -> None:
        for base, term in (op.ins, op.ins[::-1]):
            addend = _literal(term)
            if (
                isinstance(base, Fixed)
                and base.source in (ADDRESS, FRAME)
                and addend is not None
                and addend < 1 << 24
            ):
                op.name, op.ins = move(base, base).name, (base._replace(value=base.value + addend),)
                return
            if product := self._made_by(term, "mul.lo.s32"):
                op.name, op.ins = "mad.lo.s32", (*product.ins, base)
                return
            factor = 1
            if scaling := self._made_by(term, "shl.b64", "mul.lo.s64"):
                term, by = scaling.ins[0], _literal(scaling.ins[1])
                factor = 0 if by is None else 1 << min(by, 63) if scaling.name == "shl.b64" else by
            widening = self._made_by(term, "cvt.s64.s32", "cvt.u64.u32")
            if widening and 0 < factor < 1 << 31:
                op.name = f"mad.wide.{widening.name[-3:]}"
                op.ins = (*widening.ins, number(factor, 32), base)
                return

    def contract(self, graph: flow.Graph) -> None:
        """Fuse a product into the sums that use it, as the optimised code on a GPU does."""
        readers: dict[Operand, set[str]] = defaultdict(set)
        for op in flow.all_ops(graph):
            for operand in op.ins:
                readers[operand].add(op.name)
        for name, block in graph.items():
            graph[name] = [new for op in block for new in self._fused(op, readers)]

    def _fused(self, op: Op, readers: dict[Operand, set[str]]) -> list[Op]:
        t = op.name[-3:]
        for side, term in enumerate(
            op.ins if op.kind == codes.COMPUTE and op.name in _SUMS else ()
        ):
            if readers[term] <= _SUMS and (product := self._made_by(term, f"mul.{t}")):
                ins, negations = [*product.ins, op.ins[1 - side]], []
                if op.name.startswith("sub"):
                    negated, which = self._numbering.register(bits_of(term)), 0 if side else 2
                    negations = [Op(codes.COMPUTE, (negated,), (ins[which],), f"neg.{t}", op.place)]
                    ins[which] = negated
                return [*negations, replace(op, ins=tuple(ins), name=f"fma.rn.{t}")]
        return [op]


def _is_pure(op: Op) -> bool:
    return op.kind in (codes.COMPUTE, codes.UNDEFINE)


def _drop_unused(graph: flow.Graph) -> None:
    ops = list(flow.all_ops(graph))
    with_effect = (register for op in ops if not _is_pure(op) for register in op.registers_read())
    needed: set[Register] = flow.sources_of(with_effect, flow.writers_of(ops))
    for block in graph.values():
        block[:] = [op for op in block if not _is_pure(op) or not needed.isdisjoint(op.outs)]


def shorten_jumps(graph: flow.Graph) -> flow.Graph:
    def final(name: int) -> int:
        seen = set()
        while len(graph[name]) == 1 and graph[name][0].kind == codes.JUMP and name not in seen:
            seen.add(name)
            name = graph[name][0].targets[0]
        return name

    for block in graph.values():
        block[-1].targets = tuple(map(final, block[-1].targets))
    return flow.reachable(graph)
