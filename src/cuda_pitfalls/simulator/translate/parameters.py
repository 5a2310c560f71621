"""Calls' parameters and results, in registers: one for a number, one per 4 bytes of a struct."""

import re

from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import special
from cuda_pitfalls.simulator.translate.emitter import Emitter, Scope, UnsupportedError
from cuda_pitfalls.simulator.translate.ops import (
    ARGUMENT,
    Fixed,
    Operand,
    Register,
    bits_of,
    move,
    number,
)
from cuda_pitfalls.support.rounding import divide_up


class Parameters:
    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._cells: dict[tuple[Scope, str], list[Register]] = {}
        self.written: set[Register] = set()  # since the last label, call or return

    def declare(self, variable: Variable) -> list[Register]:
        widths = [32] * divide_up(variable.size, 4) if variable.is_array else [8 * variable.size]
        cells = [self._emitter.new(min(bits, 64)) for bits in widths]
        self._cells[self._emitter.scope, variable.name] = cells
        return cells

    def declare_input(self, variable: Variable) -> None:
        e, cells = self._emitter, self.declare(variable)
        e.routine.inputs += cells
        if re.search(rf",\s*{re.escape(variable.name)}\s*;", e.function.body):
            # Its address is taken, so it needs a home in the frame.
            e.frame.add(variable)
            unit = min(variable.alignment, bits_of(cells[0]) // 8)
            for offset in range(0, variable.size, unit):
                ins = e.frame.address(variable.name, offset), self.read(variable.name, offset, unit)
                e.emit(codes.STORE, (), ins, width=unit, alignment=1, access=codes.WRITE)

    def cells(self, name: str) -> list[Register]:
        for scope in self._emitter.enclosing_scopes():
            if (scope, name) in self._cells:
                return self._cells[scope, name]
        raise UnsupportedError(name)

    def read(self, name: str, offset: int, size: int) -> Operand:
        e, bits = self._emitter, max(8 * size, 16)
        if name in e.kernel_parameters:
            return Fixed(
                ARGUMENT, bits, special.PARAMETERS_START + e.kernel_parameters[name] + offset, size
            )
        cells = self.cells(name)
        cell_bits = bits_of(cells[0])
        index, shift = divmod(8 * offset, cell_bits)
        if bits > cell_bits:
            return e.compute("pack.b32.2", 64, cells[index], cells[index + 1])
        value = cells[index]
        if shift:
            value = e.compute(f"shr.u{cell_bits}", cell_bits, value, number(shift, 32))
        return e.compute(f"cvt.u8.u{cell_bits}", 16, value) if size == 1 else e.resize(value, bits)

    def write(self, name: str, offset: int, size: int, value: Operand) -> None:
        e, cells = self._emitter, self.cells(name)
        cell_bits = bits_of(cells[0])
        index, shift = divmod(8 * offset, cell_bits)
        cell = cells[index]
        if 8 * size > cell_bits:
            e.emit(codes.COMPUTE, (cell, cells[index + 1]), (value,), name="unpack.b32.2")
        elif 8 * size == cell_bits or cell_bits == 16:
            e.routine.ops.append(move(cell, value, e.place))
        else:
            rest = cell if cell in self.written else number(0, cell_bits)
            ins = e.resize(value, cell_bits), rest, number(shift, 32), number(8 * size, 32)
            e.emit(codes.COMPUTE, (cell,), ins, name=f"bfi.b{cell_bits}")
        self.written.add(cell)
