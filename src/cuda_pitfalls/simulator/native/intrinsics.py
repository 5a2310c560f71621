"""Each of `primitives` as LLVM IR. Its arguments and its result are words, or vectors of them."""

from typing import Any

from llvmlite import ir

from cuda_pitfalls.simulator.native.words import LANES

WORD = ir.IntType(64)
_BYTE, _FLAG, _MASK = ir.IntType(8), ir.IntType(1), ir.IntType(32)
WORDS = ir.VectorType(WORD, LANES)


def cell(builder: Any, address: Any, kind: Any = WORD) -> Any:
    return builder.inttoptr(address, kind.as_pointer())


def first_lane(builder: Any, lanes: Any) -> Any:
    return builder.cttz(lanes, _FLAG(0))


def last_lane(builder: Any, lanes: Any) -> Any:
    return builder.sub(WORD(63), builder.ctlz(lanes, _FLAG(0)))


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


def prefetch(builder: Any, address: Any) -> None:
    at = cell(builder, address, _BYTE)
    _declared(builder, "llvm.prefetch.p0i8", ir.VoidType(), at, _MASK(0), _MASK(3), _MASK(1))


def _declared(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)


def _flags(builder: Any, lanes: Any) -> Any:
    return builder.bitcast(builder.trunc(lanes, _MASK), ir.VectorType(_FLAG, LANES))


def mask_of(builder: Any, flags: Any) -> Any:
    """Of one flag, or of one for each lane."""
    return builder.zext(flags if flags.type == _FLAG else builder.bitcast(flags, _MASK), WORD)


def spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(WORDS(ir.Undefined), value, _MASK(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_MASK, LANES)(None))


def lane_numbers(_: Any) -> Any:
    return WORDS(list(range(LANES)))


def of_next_lanes(builder: Any, words: Any) -> Any:
    following = ir.VectorType(_MASK, LANES)([*range(1, LANES), LANES - 1])
    return builder.shuffle_vector(words, words, following)


def only(builder: Any, lanes: Any, words: Any) -> Any:
    return builder.select(_flags(builder, lanes), words, WORDS(None))


def within(builder: Any, words: Any, low: Any, count: Any) -> Any:
    above = builder.sub(words, spread(builder, low))
    return mask_of(builder, builder.icmp_unsigned("<", above, spread(builder, count)))


def _elements(width: Any) -> tuple[Any, str]:
    """Their type, and how the name of an intrinsic on them ends."""
    name = f"v{LANES}i{8 * width.constant}"
    return ir.VectorType(ir.IntType(8 * width.constant), LANES), f"{name}.p0{name}"


def load_lanes(builder: Any, address: Any, width: Any, lanes: Any) -> Any:
    kind, ending = _elements(width)
    given = cell(builder, address, kind), _MASK(1), _flags(builder, lanes), kind(None)
    return builder.zext(_declared(builder, f"llvm.masked.load.{ending}", kind, *given), WORDS)


def gather(builder: Any, addresses: Any, lanes: Any) -> Any:
    pointers = builder.inttoptr(addresses, ir.VectorType(WORD.as_pointer(), LANES))
    given = pointers, _MASK(8), _flags(builder, lanes), WORDS(None)
    return _declared(builder, f"llvm.masked.gather.v{LANES}i64.v{LANES}p0i64", WORDS, *given)


def store_lanes(builder: Any, address: Any, width: Any, lanes: Any, words: Any) -> None:
    kind, ending = _elements(width)
    given = builder.trunc(words, kind), cell(builder, address, kind), _MASK(1)
    _declared(builder, f"llvm.masked.store.{ending}", ir.VoidType(), *given, _flags(builder, lanes))
