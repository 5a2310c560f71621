"""Ops, as the machine's rows and its pool of constants."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cuda_pitfalls.simulator.instructions import handlers, lookup
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Row
from cuda_pitfalls.simulator.storage import address_in
from cuda_pitfalls.simulator.translate import flow, slots, special
from cuda_pitfalls.simulator.translate.ops import (
    ARGUMENT,
    PRESET,
    Fixed,
    Op,
    Operand,
    bits_of,
    number,
)
from cuda_pitfalls.simulator.translate.symbols import Symbols

# In the time of one simple instruction. A memory access costs one more for each lane.
_COSTS = {
    codes.LOAD: 8,
    codes.STORE: 8,
    codes.ATOMIC: 24,
    codes.BARRIER: 20,
    codes.COLLECTIVE: 120,
    codes.FENCE: 20,
    codes.ENTER_FRAME: 80,
    codes.UNDEFINE: 80,
    codes.POLL: 24,
    codes.CLOCK: 20,
    codes.MALLOC: 300,
    codes.FREE: 100,
    codes.CONFINE: 16,
    codes.GROW_STACK: 16,
    codes.COUNTED_BARRIER: 40,
    codes.MBARRIER: 120,
    codes.COMMIT_COPIES: 20,
    codes.AWAIT_COPIES: 40,
    codes.FOLLOW: 0,
}


class Constants:
    """Fixed operands, spread over 32 lanes. Offsets count back from the pool's end."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._offsets: dict[Fixed, int] = {}
        self._slots: list[bytes] = []
        self._size = 0
        self._argument_bytes: list[tuple[int, int]] = []
        self.zero = self.offset(number(0, 64))

    def offset(self, operand: Fixed) -> int:
        if operand not in self._offsets:
            size, lane_bytes = slots.slot_bytes(operand.bits), operand.bits // 8
            self._size += size
            self._offsets[operand] = start = -self._size
            value = self._symbols.final_value(operand) & (1 << operand.bits) - 1
            if operand.source == ARGUMENT:
                value = 0
                self._argument_bytes += (
                    (start + lane * lane_bytes + byte, operand.value + byte)
                    for lane in range(codes.WARP_SIZE)
                    for byte in range(operand.size)
                )
            lane = value.to_bytes(lane_bytes, "little") if lane_bytes else bytes([255 * value])
            self._slots.append(lane * (size // len(lane)))
        return self._offsets[operand]

    def finish(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The pool, and for each byte of an argument its place there and in the launch's table."""
        pool = np.frombuffer(b"".join(reversed(self._slots)), np.uint8)
        return pool, np.array(self._argument_bytes, np.int64).reshape(-1, 2).T.copy()


@dataclass(frozen=True)
class Code:
    ops: list[Op]  # by pc
    rows: NDArray[np.int64]
    entry: int
    register_bytes: int
    pool: NDArray[np.uint8]
    argument_bytes: NDArray[np.int64]
    zero: int
    living: NDArray[np.uint32]  # the rows point into it


def assemble(graph: flow.Graph, entry: int, symbols: Symbols) -> Code:
    offsets, register_bytes = slots.assign(graph, special.PRESET_BYTES)
    ops: list[Op] = []
    pcs: dict[int, int] = {}
    for name, block in graph.items():
        if ops and ops[-1].kind == codes.JUMP and ops[-1].targets == (name,):
            ops.pop()
        pcs[name] = len(ops)
        ops += block
    by_pc, ops = ops, _with_operand_rows(ops)
    polls = {op.offset: pc for pc, op in enumerate(ops) if op.kind == codes.POLL}
    with_handler = (codes.COMPUTE, codes.ATOMIC, codes.COLLECTIVE)
    addresses = handlers.addresses({op.name for op in ops if op.kind in with_handler and op.name})
    constants = Constants(symbols)

    def locate(operand: Operand) -> int:
        if isinstance(operand, int):
            return offsets[operand]
        return operand.value if operand.source == PRESET else constants.offset(operand)

    rows = np.zeros((len(ops), Row.stride // 8), np.int64)
    operands = [(*op.outs, *op.ins) for op in ops]
    targets = [
        (
            [polls.get(op.offset, -1)]
            if op.kind == codes.STOP_POLLING
            else [pcs[each] for each in op.targets] or [0]
        )
        for op in ops
    ]
    living, tables = _living_tables(ops, len(symbols.local))
    described = [_describe(op) for op in ops]
    columns = {
        **{
            name: [getattr(op, name) for op in ops]
            for name in ("kind", "width", "alignment", "offset", "access", "order", "barred")
        },
        **{
            name: [each[n] for each in described]
            for n, name in enumerate(("cost", "variant", "carried"))
        },
        "handler": [op.table or addresses.get(op.name, 0) for op in ops],
        "target": [each[0] for each in targets],
        "otherwise": [each[-1] for each in targets],
        "outputs": [len(op.outs) for op in ops],
        "count": [len(each) for each in operands],
        "lane_bytes": [
            sum(bits_of(x) // 8 << 4 * n for n, x in enumerate(each)) for each in operands
        ],
    }
    for field, values in columns.items():
        rows[:, Row.column(field)] = values
    rows[:, Row.column("living")] = address_in(living) + tables * living.strides[0]
    start = Row.column("operands")
    rows[:, start : start + codes.MAX_OPERANDS] = [
        [*map(locate, each), *[0] * (codes.MAX_OPERANDS - len(each))] for each in operands
    ]
    pool = constants.finish()
    return Code(by_pc, rows, pcs[entry], register_bytes, *pool, constants.zero, living)


def _living_tables(ops: list[Op], regions: int) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """One for each `Row.living`, and the number of each op's."""
    stretches = [(key, len([*same])) for key, same in itertools.groupby(op.living for op in ops)]
    numbers = {each: n for n, each in enumerate(dict(stretches))}
    tables = np.zeros((len(numbers), regions), np.uint32)
    for living, n in numbers.items():
        for index, frame in living:
            tables[n, index] = frame + 1
    return tables, np.repeat([numbers[key] for key, _ in stretches], [n for _, n in stretches])


def _with_operand_rows(ops: list[Op]) -> list[Op]:
    """Fragments have more registers than a row holds, so each gets a row after the program's end.

    Their own row keeps its mask, and has the pc of the first as its offset.
    """
    rows = list(ops)
    for pc, op in enumerate(ops):
        if op.table:
            rows[pc] = replace(op, outs=(), ins=op.ins[-1:], offset=len(rows))
            rows += (Op(codes.UNSUPPORTED, ins=(each,)) for each in (*op.outs, *op.ins[:-1]))
    return rows


def _describe(op: Op) -> tuple[int, int, int]:
    """Its cost, its variant, and the operands whose unset bits it carries along."""
    if op.kind == codes.COMPUTE:
        found = lookup(op.name)
        assert found is not None, op.name
        is_logic = codes.ANDS_BITS <= found.unset_rule <= codes.XORS_BITS
        carried = sum(1 << len(op.outs) + n for n in ((0, 1) if is_logic else found.moves))
        return found.cost + op.extra_cost, found.unset_rule, carried
    is_shuffle = (
        op.kind == codes.COLLECTIVE and codes.SHUFFLE_INDEX <= op.variant <= codes.SHUFFLE_XOR
    )
    carried = (
        0b100
        if is_shuffle
        else {codes.STORE: 0b10, codes.POLL: -1, codes.CONFINE: -1}.get(op.kind, 0)
    )
    return _COSTS.get(op.kind, 1) + op.extra_cost, op.variant, carried
