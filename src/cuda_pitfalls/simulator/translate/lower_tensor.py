"""The tensor cores' instructions. A tile moves as plain loads or stores of up to 16 bytes a lane,
which meet every check, and a permutation between those and the fragment.
"""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.codes import ALL_LANES, WARP_SIZE
from cuda_pitfalls.simulator.translate import fragments, lower_memory
from cuda_pitfalls.simulator.translate.emitter import Emitter, UnsupportedError, listed
from cuda_pitfalls.simulator.translate.fragments import NUMBERS, Matrix
from cuda_pitfalls.simulator.translate.ops import Operand, number

_CHUNK_BYTES, _TILE_ALIGNMENT = 16, 32
_WHOLE_WARP = number(ALL_LANES, 32)
_EIGHT_BY_EIGHT = Matrix("a", "f16", 8, 8).pieces()
Piece = tuple[int, ...] | None


def _shape(words: list[str]) -> tuple[int, int, int]:
    for word in words:
        if found := re.fullmatch(r"m(\d+)n(\d+)k(\d+)", word):
            return int(found[1]), int(found[2]), int(found[3])
    raise UnsupportedError


def _types(words: list[str], *others: str) -> list[str]:
    """Any word that is not known makes another instruction."""
    known = ("sync", "aligned", "row", "col", "m{}n{}k{}".format(*_shape(words)), *others)
    types = [word for word in words if word not in known]
    if not NUMBERS.keys() >= set(types):
        raise UnsupportedError
    return types


def _read_all(e: Emitter, text: str, t: str = "b32") -> list[Operand]:
    return [e.read(each, "f32" if t == "f32" else "b32") for each in listed(text)]


def _write_all(e: Emitter, text: str, values: Sequence[Operand]) -> None:
    """wmma's fragments of halves have eight registers, and repeat themselves to fill them."""
    for name, value in zip(listed(text), itertools.cycle(values)):
        e.write(name, value)


def _together(
    e: Emitter, variant: int, table: int, count: int, ins: Sequence[Operand]
) -> tuple[Operand, ...]:
    outs = tuple(e.new(32) for _ in range(count))
    e.emit(codes.COLLECTIVE, outs, (*ins, _WHOLE_WARP), variant=variant, table=table)
    return outs


def _permute(
    e: Emitter, to: Sequence[Piece], source: Sequence[Piece], width: int, ins: Sequence[Operand]
) -> tuple[Operand, ...]:
    table = fragments.permutation(to, source, width)
    return _together(e, codes.PERMUTE, table, len(to) * width // (4 * WARP_SIZE), ins)


def _multiply(e: Emitter, words: list[str], operands: list[str], is_wmma: bool = False) -> None:
    types, shape = _types(words, "satfinite"), _shape(words)
    result, *factors, start = types if len(types) == 4 else (types[0], "f16", "f16", types[1])
    types = [*factors, result if result == start else "f32"]
    a, b, c = (Matrix.of(role, t, shape) for role, t in zip("abc", types, strict=True))
    if not b.registers or ("satfinite" in words and c.type != "s32"):
        raise UnsupportedError
    sums = _read_all(e, operands[3], start)
    if start != c.type:
        sums = [e.compute("cvt.f32.f16", 32, half) for pair in sums for half in _halves(e, pair)]
    ins = _read_all(e, operands[1])[: a.registers] + _read_all(e, operands[2])[: b.registers]
    step = 4 if is_wmma and a.type == "tf32" else a.columns
    table = fragments.product(a, b, c, step, "satfinite" in words)
    sums = list(_together(e, codes.MULTIPLY, table, c.registers, ins + sums))
    if result != c.type:
        pairs = zip(sums[1::2], sums[::2], strict=True)
        sums = [e.compute("cvt.rn.f16x2.f32", 32, *pair) for pair in pairs]
    _write_all(e, operands[0], sums)


def _halves(e: Emitter, pair: Operand) -> tuple[Operand, ...]:
    e.emit(codes.COMPUTE, halves := (e.new(16), e.new(16)), (pair,), name="unpack.b16.2")
    return halves


def _in_chunks(chunks: Sequence[Sequence[Piece]], width: int) -> list[Piece]:
    """The pieces of the registers in which lane after lane has one chunk, round after round."""
    length, per_register = len(chunks[0]), 4 // width
    padded = [*chunks, *[[None] * length] * (-len(chunks) % WARP_SIZE)]
    return [
        piece
        for first in range(0, len(padded), WARP_SIZE)
        for start in range(0, length, per_register)
        for chunk in padded[first : first + WARP_SIZE]
        for piece in chunk[start : start + per_register]
    ]


@contextlib.contextmanager
def _first_lanes(e: Emitter, count: int) -> Iterator[None]:
    if count >= WARP_SIZE:
        yield
        return
    with e.unless(e.compute("setp.ge.u32", 1, e.read("%laneid", "u32"), number(count, 32))):
        yield


def _move_tile(
    e: Emitter,
    is_load: bool,
    registers: str,
    pieces: Sequence[Piece],
    width: int,
    chunks: Sequence[Sequence[Piece]],
    addresses: Sequence[tuple[Operand, int]],
    **fields: int,
) -> None:
    """`addresses` has each round's."""
    moved, per_chunk = _in_chunks(chunks, width), len(chunks[0]) * width // 4
    words: Sequence[Operand]
    if is_load:
        words = [e.assign(e.new(32), number(0, 32)) for _ in range(per_chunk * len(addresses))]
    else:
        words = _permute(e, moved, pieces, width, _read_all(e, registers))
    fields["spare_lanes"] = max(WARP_SIZE - len(chunks), 0)
    with _first_lanes(e, len(chunks)):
        for n, (address, offset) in enumerate(addresses):
            kind, chunk = codes.LOAD if is_load else codes.STORE, words[n * per_chunk :][:per_chunk]
            lower_memory.move_words(e, kind, address, offset, chunk, **fields)
    if is_load:
        _write_all(e, registers, _permute(e, pieces, moved, width, words))


def _wmma(e: Emitter, words: list[str], operands: list[str]) -> None:
    if words[0] == "mma":
        _multiply(e, words[1:], operands, is_wmma=True)
        return
    is_load, by_rows = words[0] == "load", "row" in words
    (t,) = _types(words[2:], "global", "shared", "shared::cta")
    matrix = Matrix.of(words[1], t, _shape(words))
    lines, length = (matrix.rows, matrix.columns) if by_rows else (matrix.columns, matrix.rows)
    registers, pointer = operands[:2] if is_load else operands[1::-1]
    width, line_bytes = matrix.width, length * matrix.width
    start, offset = lower_memory.address_in(e, pointer, lower_memory.names_shared(words))
    start = e.compute("add.s64", 64, start, number(offset, 64))
    stride = e.compute(
        "cvt.u64.u32", 64, e.read(operands[2] if operands[2:] else str(length), "u32")
    )
    chunk_bytes = min(line_bytes, _CHUNK_BYTES)
    e.emit(
        codes.COLLECTIVE,
        ins=(start, stride, _WHOLE_WARP),
        variant=codes.AGREE_ON_TILE,
        width=width,
        alignment=min(line_bytes, _TILE_ALIGNMENT),
        offset=chunk_bytes,
    )
    # As in a GPU's code, eight neighbouring lanes take the same part of eight lines.
    run, parts = chunk_bytes // width, line_bytes // chunk_bytes
    places = [
        (first + line, part)
        for first in range(0, lines, 8)
        for part in range(parts)
        for line in range(8)
    ]
    chunks = [
        [(line, at) if by_rows else (at, line) for at in range(part * run, (part + 1) * run)]
        for line, part in places
    ]
    lane, pitch = e.read("%laneid", "u32"), e.compute("mul.lo.s64", 64, stride, number(width, 64))
    eights = e.compute("shr.u32", 32, lane, number(3, 32))
    own_part = e.compute("rem.u32", 32, eights, number(parts, 32))
    own_line = e.compute(
        "mad.lo.s32",
        32,
        e.compute("div.u32", 32, eights, number(parts, 32)),
        number(8, 32),
        e.compute("and.b32", 32, lane, number(7, 32)),
    )
    own = e.compute("mad.lo.s64", 64, e.resize(own_line, 64), pitch, start)
    own = e.compute("mad.wide.u32", 64, own_part, number(chunk_bytes, 32), own)
    addresses = [
        (e.compute("mad.lo.s64", 64, number(line, 64), pitch, own), part * chunk_bytes)
        for line, part in places[::WARP_SIZE]
    ]
    fields = {"order": codes.BY_WHOLE_WARP, "barred": 1 << codes.LOCAL}
    _move_tile(e, is_load, registers, matrix.pieces(), width, chunks, addresses, **fields)


def _eight_by_eights(words: list[str], count: int) -> list[Piece]:
    if not {"m8n8", "b16"} <= set(words):
        raise UnsupportedError
    return [
        (n, column, row) if "trans" in words else (n, row, column)
        for n in range(count)
        for row, column in _EIGHT_BY_EIGHT
    ]


def _move_rows(e: Emitter, words: list[str], is_load: bool, registers: str, pointer: str) -> None:
    """Each of the first lanes gives the address of one row."""
    count = len(listed(registers))
    rows = [[(n, row, column) for column in range(8)] for n in range(count) for row in range(8)]
    address = lower_memory.address_in(e, pointer, lower_memory.names_shared(words))
    pieces, barred = _eight_by_eights(words, count), lower_memory.NOT_SHARED
    _move_tile(e, is_load, registers, pieces, 2, rows, [address], barred=barred)


def _transpose(e: Emitter, words: list[str], operands: list[str]) -> None:
    turned, straight = _eight_by_eights(words, 1), _eight_by_eights(["m8n8", "b16"], 1)
    _write_all(e, operands[0], _permute(e, turned, straight, 2, _read_all(e, operands[1])))


INSTRUCTIONS: dict[str, Callable[[Emitter, list[str], list[str]], None]] = {
    "wmma": _wmma,
    "mma": _multiply,
    "ldmatrix": lambda e, words, operands: _move_rows(e, words, True, *operands),
    "stmatrix": lambda e, words, operands: _move_rows(e, words, False, *operands[::-1]),
    "movmatrix": _transpose,
}
