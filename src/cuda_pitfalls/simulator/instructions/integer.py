"""Integer arithmetic and comparison."""

import operator
from collections.abc import Callable

from cuda_pitfalls.compiler.ptx import type_bits
from cuda_pitfalls.simulator.instructions.lanes import Lanes, pack
from cuda_pitfalls.simulator.instructions.table import SLOW, Instruction, instruction

INTEGER = r"([su](?:16|32|64))"
ARITHMETIC: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    "add": operator.add,
    "sub": operator.sub,
    "min": Lanes.minimum,
    "max": Lanes.maximum,
}
_COMPARISONS: dict[str, Callable[[Lanes, Lanes], Lanes]] = {
    "eq": Lanes.equals,
    "ne": Lanes.differs,
    **dict.fromkeys(("lt", "lo"), operator.lt),
    **dict.fromkeys(("le", "ls"), operator.le),
    **dict.fromkeys(("gt", "hi"), operator.gt),
    **dict.fromkeys(("ge", "hs"), operator.ge),
}


def _doubled(type_name: str) -> str:
    return f"{type_name[0]}{2 * type_bits(type_name)}"


@instruction(rf"(add|sub|min|max)(\.relu)?\.{INTEGER}(x2)?(\.relu)?")
def _arithmetic(name: str, relu: str, t: str, packed: str, relu_last: str) -> Instruction:
    def one(a: Lanes, b: Lanes) -> Lanes:
        result = ARITHMETIC[name](a, b)
        return result.maximum(0) if relu or relu_last else result

    if packed:
        return Instruction(
            ["u32"],
            ["u32"] * 2,
            lambda a, b: pack(*(one(a.piece(i, t), b.piece(i, t)) for i in (0, 1))),
        )
    return Instruction([t], [t, t], one)


@instruction(r"(add|sub)\.sat\.s32")
def _saturating(name: str) -> Instruction:
    return Instruction(
        ["s32"], ["s32"] * 2, lambda a, b: ARITHMETIC[name](a.widen(), b.widen()).clamp_to("s32")
    )


def _product(a: Lanes, b: Lanes, part: str) -> Lanes:
    if part == "lo":
        return a * b
    whole = a.widen() * b.widen()
    return whole if part == "wide" else whole.piece(1, a.type)


@instruction(rf"(mul|mad)\.(lo|hi|wide)\.{INTEGER}")
def _multiply(name: str, part: str, t: str) -> Instruction:
    result = _doubled(t) if part == "wide" else t
    cost = SLOW if part == "hi" and type_bits(t) == 64 else 1
    if name == "mul":
        return Instruction([result], [t, t], lambda a, b: _product(a, b, part), cost=cost)
    return Instruction(
        [result], [t, t, result], lambda a, b, c: _product(a, b, part) + c, cost=cost
    )


@instruction(r"(mul24|mad24)\.(lo|hi)\.([su]32)")
def _multiply_24(name: str, part: str, t: str) -> Instruction:
    def compute(a: Lanes, b: Lanes, *addend: Lanes) -> Lanes:
        whole = (a << 8 >> 8).widen() * (b << 8 >> 8).widen()
        return sum(addend, (whole >> 16 if part == "hi" else whole).to(t))

    return Instruction([t], [t] * (2 if name == "mul24" else 3), compute)


@instruction(r"(add|addc|sub|subc|mad|madc)(?:\.(lo|hi))?(\.cc)?\.([su](?:32|64))")
def _with_carry(name: str, part: str, sets_carry: str, t: str) -> Instruction:
    """The carry is an extra operand, last of the inputs and of the outputs."""
    takes_carry = name.endswith("c")

    def compute(*inputs: Lanes) -> tuple[Lanes, ...]:
        terms = [_product(inputs[0], inputs[1], part), *inputs[2:]] if part else list(inputs)
        if name.startswith("sub"):  # the carry is set when nothing was borrowed
            terms[1:2] = [~terms[1]] if takes_carry else [~terms[1], terms[1].like(1)]
        first, *rest = (term.to(f"u{type_bits(t)}").widen() for term in terms)
        total = sum(rest, first)
        carry = (total >> type_bits(t) & 1).to("u32")
        return (total.to(t), carry) if sets_carry else (total.to(t),)

    inputs = [t] * (3 if part else 2) + ["u32"] * takes_carry
    return Instruction([t] + ["u32"] * bool(sets_carry), inputs, compute, cost=4)


@instruction(rf"(div|rem)\.{INTEGER}")
def _divide(name: str, t: str) -> Instruction:
    def compute(a: Lanes, b: Lanes) -> Lanes:
        # A CPU traps where a GPU does not: on zero, and on the lowest number over -1.
        by_zero = b.equals(0)
        by_minus_one = b.equals(-1) if a.kind == "s" else by_zero
        safe = (by_zero | by_minus_one).select(1, b)
        quotient = a / safe if a.bits == 64 else (a.to("f64") / safe.to("f64")).to(t)
        quotient = by_minus_one.select(-a, quotient)
        return by_zero.select(-1, quotient if name == "div" else a - quotient * b)

    return Instruction([t], [t, t], compute, cost=SLOW if type_bits(t) == 64 else 6)


@instruction(r"(abs|neg)\.(s(?:16|32|64))")
def _sign(name: str, t: str) -> Instruction:
    return Instruction([t], [t], abs if name == "abs" else operator.neg)


@instruction(rf"sad\.{INTEGER}")
def _absolute_difference(t: str) -> Instruction:
    return Instruction([t], [t] * 3, lambda a, b, c: (a < b).select(b - a, a - b) + c)


@instruction(r"(dp4a|dp2a\.lo|dp2a\.hi)\.([su])32\.([su])32")
def _dot_product(name: str, left: str, right: str) -> Instruction:
    count, first = (4, 0) if name == "dp4a" else (2, 2 * name.endswith("hi"))

    def compute(a: Lanes, b: Lanes, total: Lanes) -> Lanes:
        for i in range(count):
            x, y = a.piece(i, f"{left}{32 // count}"), b.piece(first + i, f"{right}8")
            total += x.to("u32") * y.to("u32")
        return total

    return Instruction(["u32"], ["u32"] * 3, compute, cost=4)


@instruction(r"setp\.(eq|ne|lt|le|gt|ge|lo|ls|hi|hs)\.([sub](?:16|32|64))")
def _compare(name: str, t: str) -> Instruction:
    return Instruction(["pred"], [t, t], _COMPARISONS[name])


@instruction(r"set\.(eq|ne|lt|le|gt|ge|lo|ls|hi|hs)\.[su]32\.([sub](?:16|32|64))")
def _compare_to_mask(name: str, t: str) -> Instruction:
    return Instruction(["u32"], [t, t], lambda a, b: -_COMPARISONS[name](a, b).to("u32"))


@instruction(r"(vabsdiff4|vabsdiff2)\.[su]32\.([su])32\.([su])32(\.add)?")
def _packed_difference(name: str, left: str, right: str, adds: str) -> Instruction:
    count = int(name[-1])

    def compute(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
        bits = 32 // count
        gaps = [
            abs(a.piece(i, f"{left}{bits}").to("s32") - b.piece(i, f"{right}{bits}").to("s32"))
            for i in range(count)
        ]
        return sum(gaps, c) if adds else pack(*(gap.to(f"u{bits}") for gap in gaps))

    return Instruction(["u32"], ["u32"] * 3, compute, cost=4)
