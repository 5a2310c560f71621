"""Floating-point arithmetic and comparison."""

import operator
from collections.abc import Callable

from cuda_pitfalls.simulator.instructions.formats import (
    FLOAT,
    Format,
    add_rounding_to_odd,
    rectify,
    saturate,
)
from cuda_pitfalls.simulator.instructions.lanes import Lanes, pack
from cuda_pitfalls.simulator.instructions.table import SLOW, Instruction, instruction

_SHORT_COST = 10
_CONDITION = r"(eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan)"

_EXACT: dict[str, tuple[int, Callable[..., Lanes]]] = {
    "add": (2, operator.add),
    "sub": (2, operator.sub),
    "mul": (2, operator.mul),
    "div": (2, operator.truediv),
    "fma": (3, lambda a, b, c: a.call("fma", b, c)),
    "mad": (3, lambda a, b, c: a.call("fma", b, c)),
    "rcp": (1, lambda a: a.like(1.0) / a),
    "sqrt": (1, lambda a: a.call("sqrt")),
}


def _hyperbolic_tangent(a: Lanes) -> Lanes:
    x = a.to("f64")
    fall = (abs(x) * -2.0).call("exp")
    exact = ((-fall + 1.0) / (fall + 1.0)).call("copysign", x)
    return (abs(x) < 1e-5).select(x, exact).to(a.type)


# Hardware is within a stated error of these.
_APPROXIMATE: dict[str, Callable[[Lanes], Lanes]] = {
    "rcp": _EXACT["rcp"][1],
    "sqrt": _EXACT["sqrt"][1],
    "rsqrt": lambda a: (a.to("f64").like(1.0) / a.to("f64").call("sqrt")).to(a.type),
    "ex2": lambda a: a.call("exp2"),
    "lg2": lambda a: a.call("log2"),
    "sin": lambda a: a.call("sin"),
    "cos": lambda a: a.call("cos"),
    "tanh": _hyperbolic_tangent,
}


@instruction(
    rf"(add|sub|mul|div|fma|mad|rcp|sqrt)(?:\.(r[nzmp]))?((?:\.ftz|\.sat|\.relu)*)\.{FLOAT}"
)
def _arithmetic(name: str, rounding: str, flags: str, t: str) -> Instruction:
    form, rounding = Format.named(t, "ftz" in flags), rounding or "rn"
    count, function = _EXACT[name]

    def compute(*numbers: Lanes) -> Lanes:
        if form.is_short and count == 3:
            result = add_rounding_to_odd(numbers[0] * numbers[1], numbers[2])
        else:
            result = function(*numbers)
        return (
            saturate(result) if "sat" in flags else rectify(result) if "relu" in flags else result
        )

    cost = 4 if count == 1 or name == "div" else 1
    if form.is_short or rounding != "rn":
        cost = _SHORT_COST
    return Instruction(
        [form.register], [form.register] * count, form.apply(compute), rounding=rounding, cost=cost
    )


@instruction(r"div\.(approx|full)(\.ftz)?\.f32")
def _fast_divide(mode: str, flushes: str) -> Instruction:
    def compute(a: Lanes, b: Lanes) -> Lanes:
        if mode == "full":
            return a / b
        return (abs(b) > 2.0**126).select(a * b.like(0.0).call("copysign", b), a / b)

    return Instruction(["f32"], ["f32"] * 2, Format("f32", 1, bool(flushes)).apply(compute), cost=4)


@instruction(rf"(rcp|sqrt|rsqrt|ex2|lg2|sin|cos|tanh)\.approx(\.ftz)?\.{FLOAT}")
def _approximate(name: str, flushes: str, t: str) -> Instruction:
    form, function = Format.named(t, bool(flushes)), _APPROXIMATE[name]

    def from_high_words(a: Lanes) -> Lanes:
        result = function((a.view("u64") >> 32 << 32).view("f64"))
        return result.is_nan().select(0x7FFFFFFF << 32, result.view("u64") >> 32 << 32).view("f64")

    compute = form.apply(from_high_words if t == "f64" and flushes else function)
    return Instruction([form.register], [form.register], compute, cost=6 if "r" in name else SLOW)


@instruction(rf"(abs|neg)(\.ftz)?\.{FLOAT}")
def _sign(name: str, flushes: str, t: str) -> Instruction:
    form = Format.named(t, bool(flushes))

    def compute(a: Lanes) -> Lanes:
        result = abs(a) if name == "abs" else -a
        return a.is_nan().select(a + a, result) if t == "f64" else result

    return Instruction([form.register], [form.register], form.apply(compute))


@instruction(r"copysign\.(f32|f64)")
def _copy_sign(t: str) -> Instruction:
    return Instruction([t], [t, t], lambda sign, size: size.call("copysign", sign))


@instruction(rf"(min|max)(\.ftz)?(\.NaN)?\.{FLOAT}")
def _extreme(name: str, flushes: str, keeps_nan: str, t: str) -> Instruction:
    form = Format.named(t, bool(flushes))

    def compute(a: Lanes, b: Lanes) -> Lanes:
        is_lower = (a < b) | a.equals(b) & (a.view(f"s{a.bits}") < 0)  # -0 is below +0
        chosen = is_lower.select(a, b) if name == "min" else is_lower.select(b, a)
        if keeps_nan:
            return (a.is_nan() | b.is_nan()).select(a + b, chosen)
        return a.is_nan().select(b.is_nan().select(b + b, b), b.is_nan().select(a, chosen))

    cost = _SHORT_COST if form.is_short else 2
    return Instruction([form.register], [form.register] * 2, form.apply(compute), cost=cost)


def _compare(condition: str, form: Format, a: Lanes, b: Lanes) -> tuple[Lanes, ...]:
    name = {"num": "ord", "nan": "uno"}.get(condition) or (
        f"u{condition[:2]}" if len(condition) == 3 else f"o{condition}"
    )
    return tuple(x.compare(name, y) for x, y in zip(form.numbers(a), form.numbers(b), strict=True))


@instruction(rf"setp\.{_CONDITION}(\.ftz)?\.{FLOAT}")
def _compare_to_predicate(condition: str, flushes: str, t: str) -> Instruction:
    form = Format.named(t, bool(flushes))
    return Instruction(
        ["pred"] * form.count, [form.register] * 2, lambda a, b: _compare(condition, form, a, b)
    )


@instruction(rf"set\.{_CONDITION}(\.ftz)?\.([su]16|[su]32|b?f16(?:x2)?)\.{FLOAT}")
def _compare_to_number(condition: str, flushes: str, result: str, t: str) -> Instruction:
    form = Format.named(t, bool(flushes))
    whole = "u16" if result.endswith("16") else "u32"
    true = {"f16": 0x3C00, "bf16": 0x3F80}.get(result.removesuffix("x2"), -1)

    def compute(a: Lanes, b: Lanes) -> Lanes:
        piece = whole if form.count == 1 else "u16"
        return pack(*(-holds.to(piece) & true for holds in _compare(condition, form, a, b)))

    return Instruction([whole], [form.register] * 2, compute)


@instruction(r"testp\.(finite|infinite|number|notanumber|normal|subnormal)\.(f32|f64)")
def _classify(name: str, t: str) -> Instruction:
    def compute(a: Lanes) -> Lanes:
        is_finite = abs(a) < float("inf")
        is_subnormal = (abs(a) < 2.0 ** (-126 if t == "f32" else -1022)) & a.differs(0.0)
        return {
            "finite": is_finite,
            "infinite": ~is_finite & ~a.is_nan(),
            "number": ~a.is_nan(),
            "notanumber": a.is_nan(),
            "normal": is_finite & ~is_subnormal,
            "subnormal": is_subnormal,
        }[name]

    return Instruction(["pred"], [t], compute)
