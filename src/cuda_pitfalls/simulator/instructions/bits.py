"""Moves, logic, shifts and bit fields."""

import functools
import operator
from collections.abc import Callable

from cuda_pitfalls.compiler.ptx import type_bits
from cuda_pitfalls.simulator.instructions.lanes import Lanes, pack
from cuda_pitfalls.simulator.instructions.table import Instruction, instruction
from cuda_pitfalls.simulator.state import codes

LOGIC: dict[str, tuple[Callable[[Lanes, Lanes], Lanes], int]] = {
    "and": (operator.and_, codes.ANDS_BITS),
    "or": (operator.or_, codes.ORS_BITS),
    "xor": (operator.xor, codes.XORS_BITS),
}


def _low_bits(model: Lanes, count: Lanes) -> Lanes:
    count = count.to(model.type)
    return (count >= model.bits).select(-1, (model.like(1) << (count & model.bits - 1)) - 1)


def _field_size(model: Lanes, size: Lanes) -> Lanes:
    return size & 255 if model.bits == 32 else size.minimum(255)


def _shift(a: Lanes, count: Lanes, to_left: bool) -> Lanes:
    """Unlike a CPU, a GPU does not take the count modulo the width."""
    limited = count.minimum(a.bits - 1).to(a.type)
    shifted = a << limited if to_left else a >> limited
    return shifted if a.kind == "s" and not to_left else (count >= a.bits).select(0, shifted)


@instruction(r"mov\.(pred|b16|b32|b64)")
def _move(t: str) -> Instruction:
    return Instruction([t], [t], lambda a: a, moves=[0], unset_rule=codes.COPIES)


@instruction(r"pack\.(b16|b32)\.([24])")
def _pack(t: str, count: str) -> Instruction:
    """PTX spells this and `unpack` as a `mov` with braces."""
    whole, inputs = f"b{type_bits(t) * int(count)}", [t] * int(count)
    return Instruction([whole], inputs, pack, moves=range(int(count)), unset_rule=codes.COPIES)


@instruction(r"unpack\.(b16|b32)\.([24])")
def _unpack(t: str, count: str) -> Instruction:
    return Instruction(
        [t] * int(count),
        [f"b{type_bits(t) * int(count)}"],
        lambda whole: tuple(whole.piece(i, t) for i in range(int(count))),
        moves=[0],
        unset_rule=codes.COPIES,
    )


@instruction(r"selp\.([subf](?:16|32|64))")
def _select(t: str) -> Instruction:
    return Instruction([t], [t, t, "pred"], lambda a, b, c: c.select(a, b), moves=[0, 1])


@instruction(r"(and|or|xor)\.(pred|b16|b32|b64)")
def _logic(name: str, t: str) -> Instruction:
    compute, rule = LOGIC[name]
    return Instruction([t], [t, t], compute, unset_rule=rule)


@instruction(r"(not|cnot)\.(pred|b16|b32|b64)")
def _not(name: str, t: str) -> Instruction:
    return Instruction([t], [t], operator.invert if name == "not" else lambda a: a.equals(0).to(t))


@instruction(r"lop3\.b32")
def _truth_table() -> Instruction:
    def compute(a: Lanes, b: Lanes, c: Lanes, table: Lanes) -> Lanes:
        rows = (
            -(table >> row & 1)
            & (a if row & 4 else ~a)
            & (b if row & 2 else ~b)
            & (c if row & 1 else ~c)
            for row in range(8)
        )
        return functools.reduce(operator.or_, rows)

    return Instruction(["b32"], ["b32"] * 4, compute, cost=4)


@instruction(r"(shl|shr)\.([sub](?:16|32|64))")
def _shifts(name: str, t: str) -> Instruction:
    return Instruction([t], [t, "u32"], lambda a, n: _shift(a, n, name == "shl"), moves=[0])


@instruction(r"shf\.([lr])\.(wrap|clamp)\.b32")
def _funnel_shift(direction: str, mode: str) -> Instruction:
    def compute(low: Lanes, high: Lanes, count: Lanes) -> Lanes:
        count = (count & 31 if mode == "wrap" else count.minimum(32)).widen()
        whole = pack(low, high)
        return (whole << count >> 32 if direction == "l" else whole >> count).to("u32")

    return Instruction(["b32"], ["b32"] * 3, compute, moves=[0, 1], cost=2)


@instruction(r"(popc|clz|brev)\.(b32|b64)")
def _count(name: str, t: str) -> Instruction:
    if name == "brev":
        return Instruction([t], [t], lambda a: a.call("bitreverse"), moves=[0], cost=4)
    intrinsic, flag = ("ctpop", None) if name == "popc" else ("ctlz", False)
    return Instruction(["u32"], [t], lambda a: a.call(intrinsic, flag=flag).to("u32"), cost=2)


@instruction(r"bfind(\.shiftamt)?\.([su](?:32|64))")
def _highest_bit(as_shift: str, t: str) -> Instruction:
    def compute(a: Lanes) -> Lanes:
        a = (a < 0).select(~a, a)
        zeros = a.call("ctlz", flag=False).to("u32")
        return a.equals(0).select(-1, zeros if as_shift else -zeros + (a.bits - 1))

    return Instruction(["u32"], [t], compute, cost=2)


@instruction(r"fns\.b32")
def _nth_set_bit() -> Instruction:
    def compute(mask: Lanes, base: Lanes, offset: Lanes) -> Lanes:
        backwards = offset < 0
        base &= 31
        ahead = backwards.select(mask.call("bitreverse") >> -base + 31, mask >> base)
        ahead, skipped = offset.equals(0).select(ahead & 1, ahead), abs(offset) - 1
        for step in range(32):
            ahead = (skipped > step).select(ahead & ahead - 1, ahead)
        gap = ahead.call("cttz", flag=False)
        return ahead.equals(0).select(-1, backwards.select(base - gap, base + gap))

    return Instruction(["b32"], ["b32", "u32", "s32"], compute, cost=20)


@instruction(r"bfe\.([su](?:32|64))")
def _extract_field(t: str) -> Instruction:
    def compute(a: Lanes, position: Lanes, length: Lanes) -> Lanes:
        position, length = _field_size(a, position), _field_size(a, length)
        mask = _low_bits(a.to(f"u{a.bits}"), length)
        field = _shift(a, position, False) & mask
        if a.kind == "u":
            return field
        sign = _shift(a, position + length - 1, False) & 1
        return length.equals(0).select(0, field | -sign & ~mask)

    return Instruction([t], [t, "u32", "u32"], compute, moves=[0], cost=2)


@instruction(r"bfi\.(b32|b64)")
def _insert_field(t: str) -> Instruction:
    def compute(field: Lanes, into: Lanes, position: Lanes, length: Lanes) -> Lanes:
        position = _field_size(into, position)
        mask = _shift(_low_bits(into, _field_size(into, length)), position, True)
        return into & ~mask | _shift(field, position, True) & mask

    return Instruction([t], [t, t, "u32", "u32"], compute, moves=[0, 1], cost=2)


@instruction(r"bmsk\.(wrap|clamp)\.b32")
def _bit_mask(mode: str) -> Instruction:
    def compute(position: Lanes, length: Lanes) -> Lanes:
        if mode == "wrap":
            position, length = position & 31, length & 31
        return _shift(_low_bits(length, length), position, True)

    return Instruction(["b32"], ["u32", "u32"], compute)


@instruction(r"prmt\.b32")
def _permute_bytes() -> Instruction:
    def compute(a: Lanes, b: Lanes, selectors: Lanes) -> Lanes:
        whole, chosen = pack(a, b), []
        for i in range(4):
            selector = selectors >> 4 * i
            byte = (whole >> ((selector & 7) * 8).widen()).to("s8")
            chosen.append((selector & 8).equals(0).select(byte, byte >> 7))
        return pack(*chosen)

    return Instruction(["b32"], ["b32"] * 3, compute, moves=[0, 1], cost=6)


@instruction(r"widen\.shared")
def _widen_shared() -> Instruction:
    """The simulator's own. It gives a shared address of 32 bits the region that its tag names."""

    def compute(a: Lanes, whole: Lanes) -> Lanes:
        tag = (a + (1 << codes.SHARED_TAG_SHIFT - 1)) >> codes.SHARED_TAG_SHIFT
        region = (tag & codes.MAX_REGIONS - 1) << codes.REGION_SHIFT
        return (a >> codes.SPACE_SHIFT).equals(0).select(a | whole | region, a)

    return Instruction(["u64"], ["u64", "u64"], compute)
