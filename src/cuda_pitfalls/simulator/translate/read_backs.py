"""Debug code gets the value of an assignment, as in `a[0] = a[1] = 0`, by loading it again.

The program has no such read, and whatever could race with it races with the store as well.
"""

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.ops import ADDRESS, LITERAL, Fixed, Op, Operand


def mark(graph: flow.Graph) -> None:
    writers = flow.writers_of(flow.all_ops(graph))

    def extent(op: Op) -> tuple[Operand, int, int]:
        base, offset = op.ins[0], op.offset
        while isinstance(base, int) and len(writers.get(base, ())) == 1:
            made_by = writers[base][0]
            term = made_by.ins[1] if made_by.name == "add.s64" else None
            if not (isinstance(term, Fixed) and term.source == LITERAL):
                break
            if isinstance(made_by.ins[0], int) and len(writers.get(made_by.ins[0], ())) != 1:
                break
            base, offset = made_by.ins[0], offset + term.value
        if isinstance(base, Fixed) and base.source == ADDRESS:
            base, offset = base._replace(value=0), offset + base.value
        return base, offset, op.width

    for block in graph.values():
        stored: dict[tuple[Operand, int, int], Op] = {}
        for op in block:
            if op.kind == codes.STORE and op.access == codes.WRITE:
                stored[extent(op)] = op
            elif op.kind == codes.LOAD and op.access == codes.READ and stored:
                if (store := stored.get(extent(op))) and store.place == op.place:
                    op.order |= codes.READS_BACK
            elif op.kind not in (codes.COMPUTE, codes.CONFINE):
                stored.clear()
            if stored and any(len(writers[each]) > 1 for each in op.registers_written()):
                stored = {key: each for key, each in stored.items() if key[0] not in op.outs}
