"""Loads, stores, atomics, fences and address conversions. All pointers are generic here."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from cuda_pitfalls.compiler.ptx import literal, type_bits
from cuda_pitfalls.simulator.instructions import lookup
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.emitter import Emitter, UnsupportedError, listed
from cuda_pitfalls.simulator.translate.ops import ADDRESS, Fixed, Operand, bits_of, number
from cuda_pitfalls.simulator.translate.parameters import Parameters
from cuda_pitfalls.simulator.translate.symbols import WHOLE, address_of

_SPACES = {
    "global",
    "shared",
    "shared::cta",
    "local",
    "const",
    "param",
    "param::entry",
    "param::func",
}
_SCOPES = {"cta", "gl", "gpu", "sys"}
_ORDERS = {
    "weak": 0,
    "volatile": 0,
    "relaxed": 0,
    "acquire": codes.ACQUIRES,
    "release": codes.RELEASES,
    "acq_rel": codes.ACQUIRES | codes.RELEASES,
    "sc": codes.ACQUIRES | codes.RELEASES,
}
_HINTS = re.compile(r"nc|ca|cg|cs|lu|cv|wb|wt|noftz|v[248]|L[12]::\w+")
_UPDATES = {"add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas"}
_SPACE_TESTS = {
    "global": (codes.GLOBAL, codes.VARIABLE, codes.HEAP, codes.NOWHERE),  # the last, for pinned
    "shared": (codes.SHARED,),
    "local": (codes.LOCAL,),
    "param": (codes.PARAMETER,),
}
NOT_GLOBAL, NOT_SHARED = 1 << codes.LOCAL | 1 << codes.SHARED, ~(1 << codes.SHARED)  # as `barred`


class _Modifiers:
    def __init__(self, words: list[str]) -> None:
        self.words = set(words)
        self.type = next((word for word in words if type_bits(word)), "")
        self.width = type_bits(self.type) // 8
        self.update = next(iter(self.words & _UPDATES), "")
        others = self.words - _SPACES - _SCOPES - set(_ORDERS) - {self.type, self.update}
        if self.width > 8 or not all(map(_HINTS.fullmatch, others)):
            raise UnsupportedError
        self.in_block = "cta" in self.words
        self.order = sum(_ORDERS.get(word, 0) for word in words)
        self.order |= 0 if self.in_block else codes.WHOLE_DEVICE
        self.order |= codes.READ_ONLY_CACHE if "nc" in self.words else 0
        self.barred = 1 << codes.LOCAL if self.update else 0
        self.barred |= NOT_GLOBAL if "global" in self.words else 0
        self.is_parameter = any(word.startswith("param") for word in words)

    def access(self, writes: bool, is_atomic: bool = False) -> int:
        if "volatile" in self.words:
            return codes.FLAG_WRITE if writes else codes.VOLATILE_READ
        if is_atomic or self.words & _SCOPES:
            return (codes.BLOCK_ATOMIC_READ if self.in_block else codes.ATOMIC_READ) + writes
        return codes.WRITE if writes else codes.READ


def _split(text: str) -> tuple[str, int]:
    name, _, offset = text.strip("[] ").partition("+")
    return name.strip(), int(offset or "0", 0)


def _as_shared(e: Emitter, address: Operand) -> Operand:
    """An address that was cut to 32 bits gets its region back."""
    if isinstance(address, Fixed) and address.source == ADDRESS:
        return address
    whole = Fixed(ADDRESS, 64, address_of(codes.SHARED, WHOLE))
    return e.compute("widen.shared", 64, e.resize(address, 64), whole)


def address_in(e: Emitter, text: str, is_shared: bool) -> tuple[Operand, int]:
    """A base and an offset."""
    name, offset = _split(text)
    if (absolute := literal(name, "u64")) is not None:
        return number(absolute, 64), offset
    address = e.locate(f"{name}+{offset}")
    offset = 0 if isinstance(address, Fixed) else offset
    return e.resize(_as_shared(e, address) if is_shared else address, 64), offset


def names_shared(words: Iterable[str]) -> bool:
    return not {"shared", "shared::cta"}.isdisjoint(words)


def emit_vector(
    e: Emitter,
    kind: int,
    address: Operand,
    offset: int,
    outs: Sequence[Operand],
    sources: Sequence[Sequence[Operand]],
    width: int = 4,
    order: int = 0,
    **fields: Any,
) -> None:
    """One op per element, the first of which needs the whole one's alignment."""
    count = len(outs or sources[0])
    for i in range(count):
        e.emit(
            kind,
            tuple(outs[i : i + 1]),
            (address, *(group[i] for group in sources)),
            width=width,
            alignment=width if i else width * count,
            offset=offset + i * width,
            order=order | codes.CONTINUES * (i < count - 1),
            is_continuation=i > 0,
            **fields,
        )


def move_words(
    e: Emitter, kind: int, address: Operand, offset: int, words: Sequence[Operand], **fields: int
) -> None:
    """A plain load or store."""
    if kind == codes.LOAD:
        emit_vector(e, kind, address, offset, words, (), access=codes.READ, **fields)
    else:
        emit_vector(e, kind, address, offset, (), [words], access=codes.WRITE, **fields)


def access(
    e: Emitter, parameters: Parameters, name: str, words: list[str], operands: list[str]
) -> None:
    modifiers = _Modifiers(words)
    t, width = modifiers.type, modifiers.width
    results = listed(operands.pop(0)) if name in ("ld", "ldu", "atom") else []
    source_count = 0 if name.startswith("ld") else 2 if modifiers.update == "cas" else 1
    sources = [
        [e.read(text, t) for text in listed(group)] for group in operands[1 : 1 + source_count]
    ]
    count = len(results or sources[0])
    base, start = _split(operands[0])
    values: list[Operand] = []
    if modifiers.is_parameter and e.register(base) is None:
        for i in range(count):
            if name == "st":
                parameters.write(base, start + i * width, width, sources[0][i])
            else:
                values.append(parameters.read(base, start + i * width, width))
    else:
        address, start = address_in(e, operands[0], names_shared(words))
        kind = codes.STORE if name == "st" else codes.ATOMIC if modifiers.update else codes.LOAD
        update = f"update.{modifiers.update}.{t}" if modifiers.update not in ("", "cas") else ""
        if update and not lookup(update):
            raise UnsupportedError
        values = [e.new(8 * width) for _ in range(0 if kind == codes.STORE else count)]
        emit_vector(
            *(e, kind, address, start, values, sources, width, modifiers.order),
            name=update,
            variant=codes.COMPARE_AND_SWAP if modifiers.update == "cas" else codes.UPDATE,
            access=modifiers.access(kind != codes.LOAD, kind == codes.ATOMIC),
            is_float=modifiers.type in ("f32", "f64"),
            barred=modifiers.barred,
        )
    for text, value in zip(results, values, strict=False):
        e.write(text, e.compute("cvt.s16.s8", 16, value) if t == "s8" else value, t[0] == "s")


def fence(e: Emitter, words: list[str]) -> None:
    order = _Modifiers(words).order
    both = codes.ACQUIRES | codes.RELEASES
    e.emit(codes.FENCE, order=order if order & both else order | both)


def convert_address(e: Emitter, words: list[str], operands: list[str]) -> None:
    if not _SPACES & set(words):
        raise UnsupportedError
    address = e.locate(operands[1])
    if words[0].startswith("shared"):
        address = _as_shared(e, address)
    e.write(operands[0], address)


def test_space(e: Emitter, words: list[str], operands: list[str]) -> None:
    address = e.read(operands[1], "u64")
    space = e.compute("shr.u64", bits_of(address), address, number(codes.SPACE_SHIFT, 32))
    holds: Operand = number(0, 1)
    for each in _SPACE_TESTS.get(words[0].partition("::")[0], ()):
        holds = e.compute("or.pred", 1, holds, e.compute("setp.eq.u64", 1, space, number(each, 64)))
    e.write(operands[0], holds)
