"""Each of `primitives` as LLVM IR. Its arguments and its result are 64-bit words."""

from typing import Any

from llvmlite import ir

WORD = ir.IntType(64)
_BYTE, _FLAG, _MASK = ir.IntType(8), ir.IntType(1), ir.IntType(32)
_WARP_OF_WORDS = ir.VectorType(WORD, 32)


def cell(builder: Any, address: Any, kind: Any = WORD) -> Any:
    return builder.inttoptr(address, kind.as_pointer())


def first_lane(builder: Any, lanes: Any) -> Any:
    return builder.cttz(lanes, _FLAG(0))


def count_lanes(builder: Any, lanes: Any) -> Any:
    return builder.ctpop(lanes)


def copy(builder: Any, to: Any, source: Any, size: Any) -> None:
    to, source = cell(builder, to, _BYTE), cell(builder, source, _BYTE)
    function = builder.module.declare_intrinsic("llvm.memcpy", [to.type, to.type, WORD])
    builder.call(function, [to, source, size, _FLAG(0)])


def fill(builder: Any, to: Any, byte: Any, size: Any) -> None:
    to = cell(builder, to, _BYTE)
    function = builder.module.declare_intrinsic("llvm.memset", [to.type, WORD])
    builder.call(function, [to, builder.trunc(byte, _BYTE), size, _FLAG(0)])


def call(builder: Any, function: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(WORD, [WORD] * len(arguments))
    return builder.call(cell(builder, function, kind), arguments)


def _in_every_lane(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_WARP_OF_WORDS(ir.Undefined), value, _MASK(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_MASK, 32)(None))


def lanes_within(builder: Any, values: Any, low: Any, count: Any, clear: Any) -> Any:
    values = builder.load(cell(builder, values, _WARP_OF_WORDS), align=8)
    low, count, clear = (_in_every_lane(builder, each) for each in (low, count, clear))
    inside = builder.icmp_unsigned("<", builder.sub(values, low), count)
    aligned = builder.icmp_unsigned("==", builder.and_(values, clear), _WARP_OF_WORDS(None))
    return builder.zext(builder.bitcast(builder.and_(inside, aligned), _MASK), WORD)


def lanes_in_step(builder: Any, values: Any, step: Any) -> Any:
    values = builder.load(cell(builder, values, _WARP_OF_WORDS), align=8)
    following = builder.shuffle_vector(
        values, values, ir.VectorType(_MASK, 32)([*range(1, 32), 31])
    )
    holds = builder.icmp_unsigned(
        "==", builder.sub(following, values), _in_every_lane(builder, step)
    )
    return builder.and_(builder.zext(builder.bitcast(holds, _MASK), WORD), WORD(0x7FFFFFFF))


def set_lanes(builder: Any, values: Any, lanes: Any, value: Any) -> None:
    at = cell(builder, values, _WARP_OF_WORDS)
    chosen = builder.bitcast(builder.trunc(lanes, _MASK), ir.VectorType(_FLAG, 32))
    merged = builder.select(chosen, _in_every_lane(builder, value), builder.load(at, align=8))
    builder.store(merged, at, align=8)


def add_to_lanes(builder: Any, to: Any, values: Any, addend: Any) -> None:
    values = builder.load(cell(builder, values, _WARP_OF_WORDS), align=8)
    sums = builder.add(values, _in_every_lane(builder, addend))
    builder.store(sums, cell(builder, to, _WARP_OF_WORDS), align=8)
