"""Finds where a thread looks for what another has done: loops that may wait, and polled loads."""

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.ops import (
    CALL,
    Numbering,
    Op,
    Operand,
    Place,
    Register,
    bits_of,
    jump,
    move,
    number,
)
from cuda_pitfalls.simulator.translate.reach import Roots

_HASH_FACTOR = 0x5851F42D4C957F2D
Definitions = dict[Register, list[Op]]


def mark_polling(graph: flow.Graph, numbering: Numbering) -> None:
    ops = list(flow.all_ops(graph))
    writers = flow.writers_of(ops)
    _mark_reads(ops, writers)
    loops = flow.arrange(graph)[1]
    roots = Roots(ops) if loops else None
    waiting = {loop.header for loop in loops if roots and _may_wait(graph, loop, roots)}
    # From the inside out, since each loop that is rewired adds blocks to those around it.
    while waiting:
        live, before = flow.live_in(graph), flow.predecessors(graph)
        innermost = [
            loop
            for loop in flow.arrange(graph)[1]
            if waiting.intersection(loop.blocks) == {loop.header}
        ]
        assert innermost
        for loop in reversed(innermost):
            _add_poll(graph, loop, live[loop.header], before, numbering)
            waiting.remove(loop.header)


def _is_computed(op: Op) -> bool:
    return not op.touches_memory


def _conditions(ops: list[Op]) -> list[Register]:
    return [register for op in ops if op.kind == codes.BRANCH for register in op.registers_read()]


def _mark_reads(ops: list[Op], writers: Definitions) -> None:
    deciding = flow.sources_of(_conditions(ops), writers, _is_computed)
    used = {register for op in ops for register in op.registers_read()}
    for op in ops:
        if op.access == codes.VOLATILE_READ and op.outs[0] in deciding:
            op.access = codes.ATOMIC_READ
        if op.kind == codes.ATOMIC and op.variant == codes.COMPARE_AND_SWAP:
            # The first guess of a compare-and-swap loop may be stale: the swap checks it.
            guesses = flow.sources_of(
                [r for r in op.ins[1:2] if isinstance(r, int)], writers, _is_computed
            )
            for load in (each for register in guesses for each in writers[register]):
                if (
                    load.kind == codes.LOAD
                    and load.offset == op.offset
                    and _same(load.ins[0], op.ins[0], writers)
                ):
                    load.access = max(load.access, op.access - 1)
    for op in ops:
        if op.reads_memory and op.access >= codes.ATOMIC_READ and op.outs[0] in used:
            op.order |= codes.OBSERVES


def _same(one: Operand, other: Operand, writers: Definitions) -> bool:
    if one == other or not (isinstance(one, int) and isinstance(other, int)):
        return one == other
    if len(writers[one]) > 1 or len(writers[other]) > 1:
        return False
    (a,), (b,) = writers[one], writers[other]
    is_repeatable = a.kind in (codes.COMPUTE, codes.LOAD)
    alike = is_repeatable and (a.kind, a.name, a.offset) == (b.kind, b.name, b.offset)
    return alike and all(_same(x, y, writers) for x, y in zip(a.ins, b.ins, strict=True))


def _is_strong(op: Op) -> bool:
    return op.kind == CALL or (op.reads_memory and op.access > codes.WRITE)


def _exit_tests(graph: flow.Graph, loop: flow.Loop) -> list[tuple[set[Register], Definitions]]:
    """For each way out, what within the loop decides it."""
    inside, writers = set(loop.blocks), flow.writers_of(flow.all_ops(graph, loop.blocks))
    exits = (
        graph[name][-1]
        for name in loop.blocks
        if not inside.issuperset(flow.successors(graph[name]))
    )
    return [(flow.sources_of(op.registers_read(), writers) & set(writers), writers) for op in exits]


def is_counted(graph: flow.Graph, loop: flow.Loop) -> bool:
    """Whether it steps towards an exit each round, whatever memory holds."""

    def steps(registers: set[Register], writers: Definitions) -> bool:
        ops = [op for register in registers for op in writers[register]]
        is_plain = len(ops) == len(registers) and all(op.kind == codes.COMPUTE for op in ops)
        return is_plain and any(
            not op.is_move and op.outs[0] in flow.sources_of(op.registers_read(), writers)
            for op in ops
        )

    return any(steps(*test) for test in _exit_tests(graph, loop))


def _may_wait(graph: flow.Graph, loop: flow.Loop, roots: Roots) -> bool:
    ops = flow.all_ops(graph, loop.blocks)
    if not any(op.kind == CALL or (op.reads_memory and not roots.is_private(op)) for op in ops):
        return False
    return not is_counted(graph, loop) or any(
        _is_strong(op)
        for registers, writers in _exit_tests(graph, loop)
        for register in registers
        for op in writers[register]
    )


def _add_poll(
    graph: flow.Graph,
    loop: flow.Loop,
    live: set[Register],
    before: dict[int, list[int]],
    numbering: Numbering,
) -> None:
    """End each round with a POLL of what the loop carries from round to round and acts on."""
    ops, inside = list(flow.all_ops(graph, loop.blocks)), set(loop.blocks)
    writers = flow.writers_of(ops)
    acted_on = (
        operand
        for op in ops
        if op.kind != codes.COMPUTE
        for operand in (op.ins[2:] if op.kind == codes.BARRIER else op.ins)  # not its path
        if isinstance(operand, int)
    )
    carried = flow.sources_of(acted_on, writers) & set(writers) & live
    strong = [op for op in ops if _is_strong(op)]
    for op in strong:
        if op.access == codes.VOLATILE_READ:
            op.access, op.order = codes.ATOMIC_READ, op.order | codes.OBSERVES
    place = strong[0].place if strong else place_of(graph, loop)
    hashing, state = _hash(sorted(carried), numbering, place)
    kept = numbering.register(64), numbering.register(32)
    poll = Op(
        codes.POLL,
        kept,
        (*kept, state),
        place=place,
        variant=codes.STRONG if strong else codes.WEAK,
    )
    poll.offset = latch = numbering.label()
    detours: dict[tuple[bool, int], int] = {(True, loop.header): latch}
    for name in sorted(inside.union(*(before[each] for each in inside))):
        block, targets = graph[name], []
        for target in flow.successors(block):
            edge = name in inside, target
            if edge not in detours and edge[0] != (target in inside):
                leave = [Op(codes.STOP_POLLING, offset=latch, place=place)]
                enter = [move(each, number(0, bits_of(each)), place) for each in kept]
                detours[edge] = numbering.label()
                graph[detours[edge]] = [*(leave if edge[0] else enter), jump(target, place)]
                before.setdefault(target, []).append(detours[edge])
            targets.append(detours.get(edge, target))
        block[-1].targets = tuple(targets)
    graph[latch] = [*hashing, poll, jump(loop.header, place)]


def _hash(
    registers: list[Register], numbering: Numbering, place: Place | None
) -> tuple[list[Op], Operand]:
    ops: list[Op] = []

    def compute(opcode: str, *ins: Operand) -> Register:
        ops.append(Op(codes.COMPUTE, (result := numbering.register(64),), ins, opcode, place))
        return result

    state: Operand = number(0, 64)
    for register in registers:
        if bits_of(register) == 1:
            register = compute("selp.b64", number(1, 64), number(0, 64), register)
        elif bits_of(register) < 64:
            register = compute(f"cvt.u64.u{bits_of(register)}", register)
        state = compute("mad.lo.u64", state, number(_HASH_FACTOR, 64), register)
    return ops, state


def place_of(graph: flow.Graph, loop: flow.Loop) -> Place | None:
    places = [op.place for op in flow.all_ops(graph, loop.blocks) if op.place]
    return next(
        (op.place for op in graph[loop.header][::-1] if op.place), min(places, default=None)
    )
