"""`cvt`. An 8-bit value lives in a 16-bit register."""

from cuda_pitfalls.compiler.ptx import type_bits
from cuda_pitfalls.simulator.instructions.formats import (
    FLOAT,
    ROUND_TO_WHOLE,
    Format,
    add_rounding_to_odd,
    rectify,
    saturate,
)
from cuda_pitfalls.simulator.instructions.lanes import Lanes, integer_range
from cuda_pitfalls.simulator.instructions.table import Instruction, instruction
from cuda_pitfalls.simulator.state import codes

_INTEGER = r"([su](?:8|16|32|64))"
_SCALAR = r"(f32|f64|b?f16)"


def _register(t: str) -> str:
    return f"{t[0]}{max(type_bits(t), 16)}"


def _format(t: str, flags: str) -> Format:
    return Format.named(t, "ftz" in flags and t == "f32")


@instruction(rf"cvt(\.sat)?\.{_INTEGER}\.{_INTEGER}")
def _between_integers(saturates: str, result: str, t: str) -> Instruction:
    if saturates:
        return Instruction(
            [_register(result)],
            [_register(t)],
            lambda a: (
                a.to(t)
                .to(f"s{2 * max(a.bits, type_bits(result))}")
                .clamp_to(result)
                .to(_register(result))
            ),
        )
    return Instruction(
        [_register(result)],
        [_register(t)],
        lambda a: a.to(t).to(result).to(_register(result)),
        moves=[0],
        unset_rule=codes.COPIES,
    )


@instruction(rf"cvt\.(r[nzmp])((?:\.ftz|\.sat)*)\.{_SCALAR}\.{_INTEGER}")
def _from_integer(rounding: str, flags: str, result: str, t: str) -> Instruction:
    form = _format(result, flags)

    def compute(a: Lanes) -> Lanes:
        a = a.to(t)
        if not form.is_short:
            number = a.equals(0).select(0.0, a.to(result))  # a CPU may round zero down to -0
        elif a.bits < 64:
            number = a.to("f64")
        else:
            number = add_rounding_to_odd((a >> 32).to("f64") * 2.0**32, a.to("u32").to("f64"))
        return form.store([saturate(number) if "sat" in flags else number], rounding)

    on_cpu = "rn" if form.is_short else rounding
    return Instruction([form.register], [_register(t)], compute, rounding=on_cpu, cost=2)


@instruction(rf"cvt\.(r[nzmp])i((?:\.ftz|\.sat)*)\.{_INTEGER}\.{_SCALAR}")
def _to_integer(rounding: str, flags: str, result: str, t: str) -> Instruction:
    form, (low, high) = _format(t, flags), integer_range(result)
    from_nan = 1 << type_bits(result) - 1 if "64" in t + result else 0

    def compute(a: Lanes) -> Lanes:
        whole = form.numbers(a)[0].call(ROUND_TO_WHOLE[rounding])
        too_high = whole >= float(high + 1)
        inside = too_high.select(0.0, whole.maximum(float(low))).to(result)
        return whole.is_nan().select(from_nan, too_high.select(high, inside)).to(_register(result))

    return Instruction([_register(result)], [form.register], compute, cost=2)


@instruction(rf"cvt(?:\.(r[nzmp])(i?))?((?:\.ftz|\.sat|\.relu)*)\.{FLOAT}\.{_SCALAR}")
def _between_floats(rounding: str, to_whole: str, flags: str, result: str, t: str) -> Instruction:
    source, form, rounding = _format(t, flags), _format(result, flags), rounding or "rn"

    def one(a: Lanes) -> Lanes:
        (number,) = source.numbers(a)
        if to_whole:
            number = number.call(ROUND_TO_WHOLE[rounding])
        number = number if form.is_short else number.to(result)
        return (
            saturate(number) if "sat" in flags else rectify(number) if "relu" in flags else number
        )

    def compute(*inputs: Lanes) -> Lanes:
        if (result, t) == ("f32", "bf16") and not flags:
            return (inputs[0].widen() << 16).view("f32")
        if source.flushes:
            inputs = tuple(source.store([a]) for a in inputs)
        stored = form.store([one(a) for a in reversed(inputs)], rounding)
        narrows_double = t == "f64" and result != t and "sat" not in flags
        return form.keeping_payload(stored, inputs[0]) if narrows_double else stored

    on_cpu = rounding if (result, t) == ("f32", "f64") else "rn"
    cost = 6 if source.is_short or form.is_short else 1
    return Instruction(
        [form.register], [source.register] * form.count, compute, rounding=on_cpu, cost=cost
    )


@instruction(r"cvt\.(rna|rn|rz)\.tf32\.f32")
def _to_tf32(rounding: str) -> Instruction:
    def compute(a: Lanes) -> Lanes:
        bits = a.view("u32")
        nudge = {"rna": bits.like(0x1000), "rn": (bits >> 13 & 1) + 0xFFF, "rz": bits.like(0)}
        nan = bits if rounding == "rna" else 0x7FFFFFFF
        return a.is_nan().select(nan, bits + nudge[rounding]) & ~0x1FFF

    return Instruction(["u32"], ["f32"], compute)
