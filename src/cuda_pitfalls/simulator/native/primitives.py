"""What native code needs and Python cannot spell: bit scans, raw copies, calls by address."""

from typing import Any

from llvmlite import ir

from cuda_pitfalls.simulator.native.jit import WORD, cell, inline, primitive
from cuda_pitfalls.simulator.native.pointers import I64, U8, U16, U32

_BYTE, _FLAG, _MASK = ir.IntType(8), ir.IntType(1), ir.IntType(32)
_WARP_OF_WORDS = ir.VectorType(WORD, 32)


def _copy(builder: Any, to: Any, source: Any, size: Any) -> None:
    to, source = cell(builder, to, _BYTE), cell(builder, source, _BYTE)
    function = builder.module.declare_intrinsic("llvm.memcpy", [to.type, to.type, WORD])
    builder.call(function, [to, source, size, _FLAG(0)])


def _fill(builder: Any, to: Any, byte: Any, size: Any) -> None:
    to = cell(builder, to, _BYTE)
    function = builder.module.declare_intrinsic("llvm.memset", [to.type, WORD])
    builder.call(function, [to, builder.trunc(byte, _BYTE), size, _FLAG(0)])


def _call(builder: Any, function: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(WORD, [WORD] * len(arguments))
    return builder.call(cell(builder, function, kind), arguments)


def _in_every_lane(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_WARP_OF_WORDS(ir.Undefined), value, _MASK(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_MASK, 32)(None))


def _lanes_within(builder: Any, values: Any, low: Any, count: Any, clear: Any) -> Any:
    values = builder.load(cell(builder, values, _WARP_OF_WORDS), align=8)
    low, count, clear = (_in_every_lane(builder, each) for each in (low, count, clear))
    inside = builder.icmp_unsigned("<", builder.sub(values, low), count)
    aligned = builder.icmp_unsigned("==", builder.and_(values, clear), _WARP_OF_WORDS(None))
    return builder.zext(builder.bitcast(builder.and_(inside, aligned), _MASK), WORD)


def _lanes_in_step(builder: Any, values: Any, step: Any) -> Any:
    values = builder.load(cell(builder, values, _WARP_OF_WORDS), align=8)
    following = builder.shuffle_vector(
        values, values, ir.VectorType(_MASK, 32)([*range(1, 32), 31])
    )
    holds = builder.icmp_unsigned(
        "==", builder.sub(following, values), _in_every_lane(builder, step)
    )
    return builder.and_(builder.zext(builder.bitcast(holds, _MASK), WORD), WORD(0x7FFFFFFF))


def _set_lanes(builder: Any, values: Any, lanes: Any, value: Any) -> None:
    at = cell(builder, values, _WARP_OF_WORDS)
    chosen = builder.bitcast(builder.trunc(lanes, _MASK), ir.VectorType(_FLAG, 32))
    merged = builder.select(chosen, _in_every_lane(builder, value), builder.load(at, align=8))
    builder.store(merged, at, align=8)


def _add_to_lanes(builder: Any, to: Any, values: Any, addend: Any) -> None:
    values = builder.load(cell(builder, values, _WARP_OF_WORDS), align=8)
    sums = builder.add(values, _in_every_lane(builder, addend))
    builder.store(sums, cell(builder, to, _WARP_OF_WORDS), align=8)


@primitive(lambda builder, lanes: builder.cttz(lanes, _FLAG(0)))
def first_lane(lanes: int) -> int:
    raise NotImplementedError


@primitive(lambda builder, lanes: builder.ctpop(lanes))
def count_lanes(lanes: int) -> int:
    raise NotImplementedError


@primitive(_lanes_within)
def lanes_within(values: I64, low: int, count: int, clear: int) -> int:
    """The lanes whose value is one of the `count` from `low` on, and has no bit of `clear`."""
    raise NotImplementedError


@primitive(_lanes_in_step)
def lanes_in_step(values: I64, step: int) -> int:
    """The lanes whose next lane's value is `step` more."""
    raise NotImplementedError


@primitive(_set_lanes)
def set_lanes(values: I64, lanes: int, value: int) -> None:
    raise NotImplementedError


@primitive(_add_to_lanes)
def add_to_lanes(to: I64, values: I64, addend: int) -> None:
    raise NotImplementedError


@primitive(_copy)
def copy(to: int, source: int, size: int) -> None:
    raise NotImplementedError


@primitive(_fill)
def fill(to: int, byte: int, size: int) -> None:
    raise NotImplementedError


@primitive(_call)
def call(function: int, first: int, second: int, third: int, fourth: int) -> int:
    raise NotImplementedError


@inline
def lanes_equal(values: I64, value: int) -> int:
    return lanes_within(values, value, 1, 0)


@inline
def peek(address: int, width: int) -> int:
    if width == 4:
        return U32(address)[0]
    if width == 8:
        return I64(address)[0]
    return U16(address)[0] if width == 2 else U8(address)[0]


@inline
def poke(address: int, width: int, value: int) -> None:
    if width == 4:
        U32(address)[0] = value
    elif width == 8:
        I64(address)[0] = value
    elif width == 2:
        U16(address)[0] = value
    else:
        U8(address)[0] = value


@inline
def ones(width: int) -> int:
    """Every bit of `width` bytes."""
    return -1 if width >= 8 else (1 << 8 * width) - 1


@inline
def scramble(value: int) -> int:
    value = (value ^ (value >> 31)) * 0x2545F4914F6CDD1D
    value = (value ^ (value >> 29)) * 0x5851F42D4C957F2D
    return value ^ (value >> 32)
