"""Which lane and register holds each element of a matrix, as on cards since Turing."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import Fragment, Permutation, Product
from cuda_pitfalls.simulator.storage import Storage

Element = tuple[int, int]  # a row and a column


class Number(NamedTuple):
    bits: int
    exponent_bits: int = 0
    fraction_bits: int = 0


NUMBERS = {
    "f16": Number(16, 5, 10),
    "bf16": Number(16, 8, 7),
    "tf32": Number(32, 8, 10),
    "f32": Number(32, 8, 23),
    "s8": Number(8),
    "u8": Number(8),
    "s32": Number(32),
}
_tables = Storage()  # rows point into it


@dataclass(frozen=True)
class Matrix:
    role: str  # "a", "b", or else the accumulator
    type: str
    rows: int
    columns: int

    @classmethod
    def of(cls, role: str, t: str, shape: tuple[int, int, int]) -> "Matrix":
        m, n, k = shape
        return cls(role, t, *{"a": (m, k), "b": (k, n)}.get(role, (m, n)))

    @property
    def width(self) -> int:
        return NUMBERS[self.type].bits // 8

    @property
    def registers(self) -> int:
        return self.rows * self.columns * self.width // (4 * WARP_SIZE)

    def pieces(self) -> list[Element]:
        """Lane by lane within each register. Four lanes share a line, and take a run of it each."""
        is_factor = self.role in ("a", "b")
        is_turned = self.role == "b" or (not is_factor and self.columns == 32)
        lines, length = (self.columns, self.rows) if is_turned else (self.rows, self.columns)
        per_register = 4 // self.width
        run = per_register if is_factor else 2
        pair = 8 if self.role == "b" and lines == 16 else min(lines, 16)
        own = [
            (first + line, start + place)
            for first in range(0, lines, pair)
            for start in range(0, length, 4 * run)
            for line in range(0, pair, 8)
            for place in range(run)
        ]
        pieces = [
            (line + lane // 4, place + lane % 4 * run)
            for n in range(0, len(own), per_register)
            for lane in range(WARP_SIZE)
            for line, place in own[n : n + per_register]
        ]
        return [(place, line) for line, place in pieces] if is_turned else pieces


def permutation(outputs: Sequence[object], inputs: Sequence[object], piece_bytes: int) -> int:
    """Each piece of the outputs comes from the first of the inputs that has its name."""
    places = {name: place for place, name in reversed(list(enumerate(inputs)))}
    sources = tuple(places.get(name, 0) for name in outputs)
    return _permutation(sources, len(inputs), piece_bytes)


@functools.cache
def _permutation(sources: tuple[int, ...], inputs: int, piece_bytes: int) -> int:
    table, per_register = _tables.records(Permutation), 4 * WARP_SIZE // piece_bytes
    table.outputs, table.inputs = len(sources) // per_register, inputs // per_register
    table.piece_bytes = piece_bytes
    for piece, source in enumerate(sources):
        table.sources[piece] = source
    return table.address


@functools.cache
def product(a: Matrix, b: Matrix, c: Matrix, step: int, saturates: bool) -> int:
    table = _tables.records(Product)
    table.outputs, table.inputs = c.registers, a.registers + b.registers + c.registers
    table.m, table.n, table.k = c.rows, c.columns, a.columns
    table.step, table.saturates = step, saturates
    table.a, table.b, table.c = map(_fragment, (a, b, c))
    return table.address


@functools.cache
def _fragment(matrix: Matrix) -> Fragment:
    table = _tables.records(Fragment)
    table.registers, table.is_signed = matrix.registers, matrix.type != "u8"
    table.bits, table.exponent_bits, table.fraction_bits = NUMBERS[matrix.type]
    for piece, (row, column) in enumerate(matrix.pieces()):
        index = column * matrix.rows + row if matrix.role == "b" else row * matrix.columns + column
        table.pieces[index] = piece
    return table
