"""Bytes, as the value that their C type makes of them."""

import math
from dataclasses import replace

import numpy as np

from cuda_pitfalls.compiler.debug_info import CType
from cuda_pitfalls.simulator.naming import Names
from cuda_pitfalls.work.plan import Array

UNSET = "unset"
_MOST_LISTED = 16


def text_of(raw: bytes, is_set: bytes, c_type: CType, names: Names) -> str:
    """`is_set` has a zero for each byte that is not."""
    if c_type.shape:
        inner = replace(c_type, shape=c_type.shape[1:])
        count, size = c_type.shape[0], inner.total_size
        starts = (n * size for n in range(min(count, max(_MOST_LISTED // _count(inner), 1))))
        parts = [text_of(raw[at:], is_set[at:], inner, names) for at in starts]
        return "{" + ", ".join([*parts, "…"][:count]) + "}"
    if c_type.name == "__nv_bfloat16":
        raw, is_set, c_type = b"\0\0" + raw[:2], b"\1\1" + is_set[:2], CType("float", "f", 4)
    if c_type.kind == "V":
        # A library's own begin with an underscore.
        members = [each for each in c_type.named_members() if not each[0].startswith("_")]
        parts = [
            f"{name}: {text_of(raw[at:], is_set[at:], inner, names)}"
            for name, at, inner in members[:_MOST_LISTED]
        ]
        return "{" + ", ".join([*parts, "…"][: len(members) or 1]) + "}"
    raw = raw[: c_type.size]
    if len(raw) < c_type.size or 0 in is_set[: c_type.size]:
        return UNSET
    if c_type.kind == "P":
        return _pointer(int.from_bytes(raw, "little", signed=True), names)
    if c_type.kind == "b":
        return "true" if any(raw) else "false"
    if is_number(c_type):
        return str(np.frombuffer(raw, f"{c_type.kind}{c_type.size}")[0])
    return f"0x{raw[::-1].hex()}"


def is_number(c_type: CType) -> bool:
    return c_type.kind in ("i", "u", "f") and c_type.size <= 8


def texts_of(raw: Array, set_bits: Array, c_type: CType, names: Names) -> tuple[list[str], Array]:
    """Of elements, one in each row of bytes: the different texts, and which each element has."""
    rows = np.ascontiguousarray(np.hstack([raw * (set_bits == 0xFF), set_bits == 0xFF]), np.uint8)
    kinds, which = np.unique(rows.view(f"V{rows.shape[1]}").ravel(), return_inverse=True)
    rows, size = kinds.view(np.uint8).reshape(len(kinds), 2 * c_type.size), c_type.size
    if not is_number(c_type):
        return [text_of(bytes(row[:size]), bytes(row[size:]), c_type, names) for row in rows], which
    numbers = rows[:, :size].copy().view(f"{c_type.kind}{size}").ravel().astype(str)
    return np.where(rows[:, size:].all(axis=1), numbers, UNSET).tolist(), which


def _count(c_type: CType) -> int:
    return max(math.prod(c_type.shape), 1)


def _pointer(address: int, names: Names) -> str:
    if cell := names.cell(address):
        return f"→ {str(cell).replace('`', '')}"
    return f"0x{address % 2**64:x}" if address else "nullptr"
