"""Floating-point formats. The 16-bit ones are held as bits and computed in float64."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuda_pitfalls.simulator.instructions.lanes import Lanes, pack

FLOAT = r"(f32|f64|b?f16(?:x2)?)"
ROUND_TO_WHOLE = {"rn": "rint", "rz": "trunc", "rm": "floor", "rp": "ceil"}

_MANTISSA_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_LOWEST_EXPONENT = {"f16": -14, "bf16": -126, "f32": -126, "f64": -1022}


def _power_of_two(exponent: Lanes) -> Lanes:
    return (exponent + 1023 << 52).view("f64")


@dataclass(frozen=True)
class Format:
    name: str
    count: int  # of numbers in a register
    flushes: bool = False  # subnormal numbers, to zero

    @classmethod
    def named(cls, name: str, flushes: bool = False) -> "Format":
        return cls(name.removesuffix("x2"), 2 if name.endswith("x2") else 1, flushes)

    @property
    def is_short(self) -> bool:
        return self.name.endswith("16")

    @property
    def register(self) -> str:
        return f"u{16 * self.count}" if self.is_short else self.name

    def numbers(self, register: Lanes) -> list[Lanes]:
        if self.is_short:
            return [self._flush(self._decode(register.piece(i, "u16"))) for i in range(self.count)]
        return [self._flush(register)]

    def store(self, numbers: Sequence[Lanes], rounding: str = "rn") -> Lanes:
        if self.is_short:
            return pack(*(self._encode(number, rounding) for number in numbers))
        result = self._flush(numbers[0])
        if self.name == "f64":
            return result
        return result.is_nan().select(0x7FFFFFFF, result.view("u32")).view("f32")

    def keeping_payload(self, stored: Lanes, number: Lanes) -> Lanes:
        """A NaN made from a float64 one keeps its sign and its top bits."""
        size, places = (16 if self.is_short else 32), _MANTISSA_BITS[self.name]
        bits, quiet_nan = number.view("u64"), (1 << size - 1) - (1 << places - 1)
        nan = bits >> 63 << size - 1 | bits << 12 >> 64 - places | quiet_nan
        return number.is_nan().select(nan.to(f"u{size}").view(stored.type), stored)

    def apply(self, function: Callable[..., Lanes], rounding: str = "rn") -> Callable[..., Lanes]:
        """`function`, on each number in the registers."""
        return lambda *registers: self.store(
            [function(*row) for row in zip(*map(self.numbers, registers), strict=True)], rounding
        )

    def _flush(self, number: Lanes) -> Lanes:
        if not self.flushes:
            return number
        return (abs(number) < 2.0 ** _LOWEST_EXPONENT[self.name]).select(number * 0.0, number)

    def _decode(self, bits: Lanes) -> Lanes:
        if self.name == "bf16":
            return (bits.widen() << 16).view("f32").to("f64")
        bits = bits.to("s64")
        exponent, mantissa = bits >> 10 & 31, bits & 1023
        significand = exponent.equals(0).select(mantissa, mantissa | 1024).to("s32").to("f64")
        size = (significand * _power_of_two(exponent.maximum(1) - 25)).view("s64")
        quiet = mantissa.differs(0).to("s64") << 9
        size = exponent.equals(31).select((mantissa | quiet) << 42 | 0x7FF << 52, size)
        return (size | bits >> 15 << 63).view("f64")

    def _encode(self, number: Lanes, rounding: str) -> Lanes:
        number = number.to("f64")
        places, lowest = _MANTISSA_BITS[self.name], _LOWEST_EXPONENT[self.name]
        infinity, is_negative = 0x7FFF >> places << places, number.view("s64") < 0
        finite = (abs(number) < 2.0**200).select(
            number, number.like(2.0**200).call("copysign", number)
        )
        exponent = ((finite.view("s64") >> 52 & 0x7FF) - 1023).maximum(lowest)
        steps = (finite * _power_of_two(-exponent + places)).call(ROUND_TO_WHOLE[rounding])
        bits = (exponent - lowest << places).to("s32") + abs(steps).to("s32")
        overflows = {
            "rn": is_negative | 1,
            "rz": is_negative & 0,
            "rm": is_negative,
            "rp": ~is_negative,
        }
        reaches_infinity = overflows[rounding] | abs(number).equals(float("inf"))
        bits = bits.minimum(reaches_infinity.to("s32") + (infinity - 1))
        if self.flushes:
            bits = (bits < 1 << places).select(0, bits)
        return number.is_nan().select(0x7FFF, bits | is_negative.to("s32") << 15).to("u16")


def saturate(number: Lanes) -> Lanes:
    """To [0, 1], with NaN as 0."""
    return number.maximum(0.0).minimum(1.0)


def rectify(number: Lanes) -> Lanes:
    return (number <= 0.0).select(0.0, number)


def add_rounding_to_odd(a: Lanes, b: Lanes) -> Lanes:
    """A float64 sum that a second rounding, to fewer bits, still gets right."""
    total = a + b
    from_b = total - a
    error = (a - (total - from_b)) + (b - from_b)
    bits = total.view("s64")
    towards_error = (error.view("s64") ^ bits) >> 63 | 1
    is_inexact_and_even = error.differs(0.0) & (bits & 1).equals(0)
    return is_inexact_and_even.select(bits + towards_error, bits).view("f64")
