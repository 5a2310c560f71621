"""One value per lane. Operating on `Lanes` writes the LLVM IR that computes the result.

A type is PTX's: "s32", "u64", "f32" or "pred". An operator takes its meaning from the left type.
"""

import struct
from collections.abc import Callable
from typing import TypeAlias

from cuda_pitfalls.compiler.ptx import type_bits

Numeric: TypeAlias = "Lanes | int | float"


class Body:
    """The lines of one function."""

    def __init__(self, lane_count: int) -> None:
        self.lane_count = lane_count
        self.lines: list[str] = []
        self.declarations: set[str] = set()

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def vector(self, type_name: str) -> str:
        return f"<{self.lane_count} x {_scalar(type_name)}>"

    def constant(self, value: float, type_name: str) -> "Lanes":
        if type_name[0] == "f":
            text = "0x" + struct.pack(">d", value).hex()
        else:
            text = str(int(value) % (1 << type_bits(type_name)))
        items = ", ".join([f"{_scalar(type_name)} {text}"] * self.lane_count)
        return Lanes(self, f"<{items}>", type_name)


def _scalar(type_name: str) -> str:
    return {"f32": "float", "f64": "double"}.get(type_name, f"i{type_bits(type_name)}")


def _operator(
    unsigned: str, signed: str = "", floating: str = ""
) -> Callable[["Lanes", Numeric], "Lanes"]:
    def apply(left: "Lanes", right: Numeric) -> "Lanes":
        name = {"s": signed, "f": floating}.get(left.kind) or unsigned
        return left.derive(f"{name} {left}, {left.like(right).name}")

    return apply


def _comparison(name: str) -> Callable[["Lanes", Numeric], "Lanes"]:
    def apply(left: "Lanes", right: Numeric) -> "Lanes":
        sign = "" if name in ("eq", "ne") else "s" if left.kind == "s" else "u"
        return left.compare(f"o{name}" if left.kind == "f" else sign + name, right)

    return apply


class Lanes:
    def __init__(self, body: Body, name: str, type_name: str) -> None:
        self.body, self.name = body, name
        self.type = "u" + type_name[1:] if type_name[0] == "b" else type_name
        self.kind, self.bits = self.type[0], type_bits(type_name)

    def __str__(self) -> str:
        return f"{self.body.vector(self.type)} {self.name}"

    def derive(self, text: str, type_name: str = "") -> "Lanes":
        return Lanes(self.body, self.body.emit(text), type_name or self.type)

    def like(self, value: Numeric) -> "Lanes":
        return value if isinstance(value, Lanes) else self.body.constant(value, self.type)

    __add__ = _operator("add", floating="fadd")
    __sub__ = _operator("sub", floating="fsub")
    __mul__ = _operator("mul", floating="fmul")
    __truediv__ = _operator("udiv", "sdiv", "fdiv")
    __and__ = _operator("and")
    __or__ = _operator("or")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("lshr", "ashr")
    __lt__ = _comparison("lt")
    __le__ = _comparison("le")
    __gt__ = _comparison("gt")
    __ge__ = _comparison("ge")
    equals = _comparison("eq")
    differs = _comparison("ne")

    def __invert__(self) -> "Lanes":
        return self ^ -1

    def __neg__(self) -> "Lanes":
        return self.derive(f"fneg {self}") if self.kind == "f" else self.like(0) - self

    def __abs__(self) -> "Lanes":
        return self.call("fabs") if self.kind == "f" else (self < 0).select(-self, self)

    def compare(self, condition: str, other: Numeric) -> "Lanes":
        name = "fcmp" if self.kind == "f" else "icmp"
        return self.derive(f"{name} {condition} {self}, {self.like(other).name}", "pred")

    def is_nan(self) -> "Lanes":
        return self.compare("uno", self)

    def select(self, chosen: Numeric, otherwise: Numeric) -> "Lanes":
        """One of the two must be `Lanes`."""
        model = chosen if isinstance(chosen, Lanes) else otherwise
        assert isinstance(model, Lanes)
        return model.derive(f"select {self}, {model.like(chosen)}, {model.like(otherwise)}")

    def minimum(self, other: Numeric) -> "Lanes":
        return (self < other).select(self, other)

    def maximum(self, other: Numeric) -> "Lanes":
        return (self > other).select(self, other)

    def call(self, intrinsic: str, *others: Numeric, flag: bool | None = None) -> "Lanes":
        vector = self.body.vector(self.type)
        suffix = f"v{self.body.lane_count}{'f' if self.kind == 'f' else 'i'}{self.bits}"
        arguments = [str(self.like(each)) for each in (self, *others)]
        types = [vector] * len(arguments)
        if flag is not None:
            arguments, types = [*arguments, f"i1 {int(flag)}"], [*types, "i1"]
        self.body.declarations.add(
            f"declare {vector} @llvm.{intrinsic}.{suffix}({', '.join(types)})"
        )
        return self.derive(f"call {vector} @llvm.{intrinsic}.{suffix}({', '.join(arguments)})")

    def view(self, type_name: str) -> "Lanes":
        """The same bits as another type."""
        return self.derive(f"bitcast {self} to {self.body.vector(type_name)}", type_name)

    def to(self, type_name: str) -> "Lanes":
        """The same number as another type. A float must be within an integer type's range."""
        kind, bits = type_name[0], type_bits(type_name)
        if (self.kind == "f") != (kind == "f"):
            name = f"{self.kind.replace('p', 'u')}itofp" if kind == "f" else f"fpto{kind}i"
        elif bits == self.bits:
            return Lanes(self.body, self.name, type_name)
        elif kind == "f":
            name = "fpext" if bits > self.bits else "fptrunc"
        else:
            name = "trunc" if bits < self.bits else "sext" if self.kind == "s" else "zext"
        return self.derive(f"{name} {self} to {self.body.vector(type_name)}", type_name)

    def widen(self) -> "Lanes":
        return self.to(f"{self.kind}{2 * self.bits}")

    def piece(self, index: int, type_name: str) -> "Lanes":
        return (self >> index * type_bits(type_name)).to(type_name)

    def clamp_to(self, type_name: str) -> "Lanes":
        """A signed value, saturated to a narrower integer type."""
        low, high = integer_range(type_name)
        return self.maximum(low).minimum(high).to(type_name)


def integer_range(type_name: str) -> tuple[int, int]:
    bits = type_bits(type_name)
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if type_name[0] == "s" else (0, (1 << bits) - 1)


def pack(*pieces: Lanes) -> Lanes:
    """Lowest piece first."""
    bits = pieces[0].bits
    whole = f"u{bits * len(pieces)}"
    result = pieces[0].to(f"u{bits}").to(whole)
    for index, piece in enumerate(pieces[1:], 1):
        result |= piece.to(f"u{bits}").to(whole) << index * bits
    return result
