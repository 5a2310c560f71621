"""Lays Python values out as C has them: a struct from a dict or a tuple, an array from a list."""

import numbers
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cuda_pitfalls.compiler.debug_info import UNKNOWN, CType
from cuda_pitfalls.compiler.module import Parameter
from cuda_pitfalls.hosts import arguments
from cuda_pitfalls.support.errors import ArgumentError
from cuda_pitfalls.support.phrases import counted

_DEEPEST = 32


class Link(NamedTuple):
    """A pointer, whose address is not known yet."""

    position: int
    slot: Parameter
    target: Any  # an array, or the `Packed` that was made of a list


class Packed(NamedTuple):
    raw: bytes
    links: tuple[Link, ...] = ()

    def targets(self) -> Iterator[Any]:
        for link in self.links:
            yield from link.target.targets() if isinstance(link.target, Packed) else [link.target]


def pack(slot: Parameter, value: Any, depth: int = 0) -> Packed:
    """`slot` is a parameter, or a part of one."""
    wanted, is_listed = slot.type, isinstance(value, tuple | list)
    if depth > _DEEPEST:
        raise ArgumentError(f"{arguments.describe(slot):.60}… is nested too deeply.")
    if wanted.shape:
        element = replace(wanted, shape=wanted.shape[1:])
        if not (is_listed or np.ndim(value)) or len(value) != wanted.shape[0]:
            needed = counted(wanted.shape[0], "element")
            raise ArgumentError(f"{arguments.describe(slot)} needs a list of {needed}.")
        return _row(slot, element, value.tolist() if _is_plain(element, value) else value, depth)
    if wanted.kind == "P" and value is not None:
        if is_listed and wanted.target and wanted.target.kind in ("P", "V"):
            value = _row(slot, wanted.target, value, depth)
        return Packed(bytes(8), (Link(0, slot, value),))
    if wanted.name.endswith("nv_bfloat16") and _is_number(value):
        return Packed(_bfloat16(value))
    if wanted.kind == "V" and (is_listed or isinstance(value, Mapping)):
        return _joined(slot.size, _members(slot, value), depth)
    return Packed(arguments.value_bytes(slot, value))


def unpack(c_type: CType, raw: bytes, given: Any) -> Any:
    """`given`, with the numbers that its bytes now hold. All else is left as it was given."""
    if c_type.kind in ("P", "") or not isinstance(given, tuple | list | Mapping | numbers.Real):
        return given
    if c_type.shape and isinstance(given, tuple | list):
        inner = replace(c_type, shape=c_type.shape[1:])
        return [unpack(inner, raw[n * inner.total_size :], x) for n, x in enumerate(given)]
    if c_type.kind in ("b", "i", "u", "f") and c_type.size <= 8:
        return np.frombuffer(raw, f"{c_type.kind}{c_type.size}", 1)[0].item()
    members = {name: (inner, raw[at:]) for name, at, inner in c_type.named_members()}
    if isinstance(given, Mapping):
        return {name: unpack(*members[name], each) for name, each in given.items()}
    if isinstance(given, tuple | list):
        return tuple(unpack(*member, x) for member, x in zip(members.values(), given, strict=True))
    return given


def _is_plain(element: CType, value: Any) -> bool:
    return isinstance(value, np.ndarray) and element.kind not in ("P", "V")


def _is_number(value: Any) -> bool:
    """A uint16 is taken for the bits."""
    return isinstance(value, numbers.Real) and not isinstance(value, np.uint16 | np.int16)


def _bfloat16(value: float) -> bytes:
    with np.errstate(over="ignore"):
        bits = int(np.float32(value).view(np.uint32))
    rounded = 0x7FFF if np.isnan(float(value)) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return rounded.to_bytes(2, "little")


def _row(slot: Parameter, element: CType, values: Any, depth: int) -> Packed:
    size = element.total_size
    parts = (
        (Parameter(f"{slot.name}[{n}]", element, n * size, size), value)
        for n, value in enumerate(values)
    )
    return _joined(size * len(values), parts, depth)


def _members(slot: Parameter, value: Any) -> Iterator[tuple[Parameter, Any]]:
    members = list(slot.type.named_members())
    names = [name for name, _, _ in members]
    is_named = isinstance(value, Mapping)
    if not members or (set(value) - set(names) if is_named else len(value) != len(names)):
        given = ", ".join(map(str, value)) if is_named else counted(len(value), "value")
        listed = ", ".join(names) or "none that can be set"
        raise ArgumentError(
            f"{arguments.describe(slot)} has these members: {listed}. It got {given:.80}."
        )
    by_name = value if is_named else dict(zip(names, value, strict=True))
    for name, offset, c_type in members:
        # The compiler's account of a struct stops at a pointer to that struct.
        if c_type is UNKNOWN or (c_type.target is UNKNOWN and isinstance(by_name.get(name), list)):
            c_type = CType(f"{slot.type.name}*", "P", 8, target=slot.type)
        if name in by_name:
            part = Parameter(f"{slot.name}.{name}", c_type, offset, c_type.total_size)
            yield part, by_name[name]


def _joined(size: int, parts: Iterator[tuple[Parameter, Any]], depth: int) -> Packed:
    raw, links = bytearray(size), list[Link]()
    for part, value in parts:
        packed = pack(part, value, depth + 1)
        raw[part.offset : part.offset + part.size] = packed.raw
        links += (each._replace(position=part.offset + each.position) for each in packed.links)
    return Packed(bytes(raw), tuple(links))
