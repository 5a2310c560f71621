"""Turns the names in one function's PTX into operands, and collects its ops."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from cuda_pitfalls.compiler import ptx
from cuda_pitfalls.compiler.module import parameter_offsets
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import special
from cuda_pitfalls.simulator.translate.frames import Frame
from cuda_pitfalls.simulator.translate.ops import (
    ADDRESS,
    Fixed,
    Op,
    Operand,
    Place,
    Register,
    Routine,
    bits_of,
    label,
    move,
    number,
)
from cuda_pitfalls.simulator.translate.symbols import Symbols, address_of

Scope = tuple[int, ...]
STACK_POINTERS = ("%SP", "%SPL")


class UnsupportedError(Exception):
    """The statement in hand has no translation."""


class Emitter:
    def __init__(self, function: ptx.Function, symbols: Symbols) -> None:
        self.function, self.symbols = function, symbols
        self.routine, self.frame = Routine(), Frame(symbols)
        self.scope: Scope = ()
        self.place: Place | None = None
        self.carry = self.new(32)
        self.stack_array = ""
        self.kernel_parameters = {
            parameter.name: offset
            for parameter, offset in zip(
                function.parameters, parameter_offsets(function), strict=True
            )
            if function.is_kernel
        }
        self._declared_bits: dict[tuple[Scope, str], int] = {}
        self._registers: dict[tuple[Scope, str], Register] = {}

    def new(self, bits: int) -> Register:
        return self.routine.numbering.register(bits if bits == 1 else max(bits, 16))

    def emit(
        self,
        kind: int,
        outs: tuple[Operand, ...] = (),
        ins: tuple[Operand, ...] = (),
        **fields: Any,
    ) -> None:
        self.routine.ops.append(Op(kind, outs, ins, place=self.place, **fields))

    def compute(self, opcode: str, bits: int, *ins: Operand) -> Register:
        result = self.new(bits)
        self.emit(codes.COMPUTE, (result,), ins, name=opcode)
        return result

    def branch(self, condition: Operand, target: int) -> None:
        onward = self.routine.numbering.label()
        self.emit(codes.BRANCH, (), (condition,), targets=(target, onward))
        self.routine.ops.append(label(onward))

    @contextlib.contextmanager
    def unless(self, condition: Operand) -> Iterator[None]:
        """Lanes for which it holds skip what is emitted within."""
        self.branch(condition, skip := self.routine.numbering.label())
        try:
            yield
        finally:
            self.routine.ops.append(label(skip))

    def assign(self, register: Register, value: Operand) -> Register:
        self.routine.ops.append(move(register, value, self.place))
        return register

    def declare_registers(self, text: str) -> None:
        found = re.fullmatch(r"\.reg\s*\.(\w+)\s+(.*)", text, re.DOTALL)
        if not found or not 0 < ptx.type_bits(found[1]) <= 64:
            return  # whatever uses it is refused
        for name in ptx.operands(found[2]):
            prefix, is_range, _ = name.partition("<")
            self._declared_bits[self.scope, prefix + is_range] = ptx.type_bits(found[1])

    def enclosing_scopes(self) -> list[Scope]:
        return [self.scope[:depth] for depth in range(len(self.scope), -1, -1)]

    def register(self, name: str) -> Register | None:
        for scope in self.enclosing_scopes():
            if (key := (scope, name)) not in self._registers:
                in_range = self._declared_bits.get((scope, name.rstrip("0123456789") + "<"))
                if not (bits := self._declared_bits.get(key, in_range)):
                    continue
                self._registers[key] = self.new(bits)
                self.routine.register_names[self._registers[key]] = name
            return self._registers[key]
        return None

    def resize(self, value: Operand, bits: int, is_signed: bool = False) -> Operand:
        if bits_of(value) == bits:
            return value
        if isinstance(value, Fixed) and value.source == ADDRESS:
            return value._replace(bits=bits)
        sign = "s" if is_signed else "u"
        return self.compute(f"cvt.{sign}{bits}.{sign}{bits_of(value)}", bits, value)

    def read(self, text: str, type_name: str) -> Operand:
        bits = ptx.type_bits(type_name)
        bits = bits if bits == 1 else max(bits, 16)
        if text.startswith("!"):
            return self.compute("not.pred", 1, self.read(text[1:], "pred"))
        if (value := ptx.literal(text, type_name)) is not None:
            return number(value, bits)
        return self.resize(self.locate(text), bits)

    def locate(self, text: str) -> Operand:
        """The value of a name, which may have an offset added."""
        name, _, written = (part.strip() for part in text.partition("+"))
        offset = int(written or "0", 0)
        name = self.stack_array if name in STACK_POINTERS else name
        if name in self.frame:
            return self.frame.address(name, offset)
        if name in self.kernel_parameters:
            return Fixed(
                ADDRESS, 64, address_of(codes.PARAMETER, 0, self.kernel_parameters[name] + offset)
            )
        if name in special.CLOCKS:
            self.emit(codes.CLOCK, (now := self.new(64),))
            return now
        if (register := self.register(name)) is not None:
            return register
        if name == "%reserved_smem_offset_1":
            return self.symbols.scratch_for_groups()._replace(bits=32)
        if name in special.REGISTERS:
            return special.REGISTERS[name]
        if symbol := self.symbols.address(name):
            return symbol._replace(value=symbol.value + offset)
        raise UnsupportedError(name)

    def destination(self, text: str) -> Register | None:
        """None for the sink, `_`."""
        if (register := self.register(text)) is None and text != "_":
            raise UnsupportedError(text)
        return register

    def write(self, text: str, value: Operand, is_signed: bool = False) -> None:
        """A register may be wider than the value that PTX puts in it."""
        if (register := self.destination(text)) is not None:
            self.assign(register, self.resize(value, bits_of(register), is_signed))


def listed(text: str) -> list[str]:
    """The members of `{a, b}`, `(a, b)` or `a|b`, or the one operand that `text` is."""
    return [part.strip() for part in re.split(r"[,|]", text.strip("{}()")) if part.strip()]
