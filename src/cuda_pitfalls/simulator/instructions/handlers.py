"""Each instruction as a small native function, built when first needed and then cached.

A handler takes the warp's registers, the constants, its row's operands and the active lanes. That
of an `update` takes one lane's values themselves, and returns the result.
"""

import functools
from collections.abc import Iterable
from pathlib import Path

from cuda_pitfalls.compiler.ptx import type_bits
from cuda_pitfalls.simulator.instructions import Instruction, lookup
from cuda_pitfalls.simulator.instructions.lanes import Body, Lanes
from cuda_pitfalls.simulator.native import linking
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.support import cache

_PARAMETERS = "i64 %a0, i64 %a1, i64 %a2, i64 %a3"
_ROUNDING_MODES = {"rz": 0, "rn": 1, "rp": 2, "rm": 3}
_ATTRIBUTES = 'nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512"'

# The work is a call of its own, so that the compiler cannot move it past the change of mode.
_WITH_ROUNDING = """
declare void @llvm.set.rounding(i32)
define i64 @"{symbol}"({parameters}) nounwind {{
  call void @llvm.set.rounding(i32 {mode})
  call i64 @work({parameters})
  call void @llvm.set.rounding(i32 1)
  ret i64 0
}}
"""


def addresses(opcodes: Iterable[str]) -> dict[str, int]:
    builders = {f"ptx.{opcode}": functools.partial(_object_code, opcode) for opcode in opcodes}
    loaded = linking.load(builders, _version())
    return {symbol.removeprefix("ptx."): address for symbol, address in loaded.items()}


@functools.cache
def _version() -> str:
    return cache.digest_of_files([*Path(__file__).parent.glob("*.py"), Path(linking.__file__)])


def _object_code(opcode: str) -> bytes:
    found = lookup(opcode)
    assert found is not None
    body = _for_one_lane(found) if opcode.startswith("update.") else _for_a_warp(found)
    name, wrapper = f'i64 @"ptx.{opcode}"', ""
    if found.rounding != "rn":
        name, mode = "internal i64 @work", _ROUNDING_MODES[found.rounding]
        wrapper = _WITH_ROUNDING.format(symbol=f"ptx.{opcode}", parameters=_PARAMETERS, mode=mode)
    head = f"define {name}({_PARAMETERS}) {_ATTRIBUTES} {{"
    text = "\n".join([*sorted(body.declarations), head, *body.lines, "}", wrapper])
    return linking.object_code(linking.parse(text))


def _results(found: Instruction, inputs: list[Lanes]) -> tuple[Lanes, ...]:
    results = found.compute(*inputs)
    return results if isinstance(results, tuple) else (results,)


def _for_one_lane(found: Instruction) -> Body:
    body, inputs = Body(1), []
    for number, t in enumerate(found.inputs):
        word = Lanes(body, body.emit(f"bitcast i64 %a{number} to <1 x i64>"), "u64")
        inputs.append(word.to(f"u{type_bits(t)}").view(t))
    (result,) = _results(found, inputs)
    word = result.view(f"u{result.bits}").to("u64")
    body.lines.append(f"ret i64 {body.emit(f'bitcast {word} to i64')}")
    return body


def _for_a_warp(found: Instruction) -> Body:
    body, first_input = Body(WARP_SIZE), len(found.outputs)
    operands = body.emit("inttoptr i64 %a2 to i64*")
    active = body.emit("trunc i64 %a3 to i32")

    def place(operand: int, t: str) -> tuple[str, str]:
        """A predicate is stored as one 32-bit mask."""
        stored = "i32" if t == "pred" else body.vector(t)
        at = body.emit(f"getelementptr i64, i64* {operands}, i64 {operand}")
        offset, base = body.emit(f"load i64, i64* {at}"), "%a0"
        if operand >= first_input:
            base = body.emit(
                f"select i1 {body.emit(f'icmp slt i64 {offset}, 0')}, i64 %a1, i64 %a0"
            )
        address = body.emit(f"inttoptr i64 {body.emit(f'add i64 {base}, {offset}')} to {stored}*")
        return stored, f"{stored}* {address}, align 4"

    def as_lanes(value: str, t: str) -> Lanes:
        return Lanes(
            body, body.emit(f"bitcast i32 {value} to {body.vector(t)}") if t == "pred" else value, t
        )

    inputs = [
        as_lanes(body.emit("load {}, {}".format(*place(first_input + number, t))), t)
        for number, t in enumerate(found.inputs)
    ]
    for number, result in enumerate(_results(found, inputs)):
        stored, where = place(number, result.type)
        old = body.emit(f"load {stored}, {where}")
        if result.type == "pred":
            changes = body.emit(f"xor i32 {body.emit(f'bitcast {result} to i32')}, {old}")
            merged = body.emit(f"xor i32 {body.emit(f'and i32 {changes}, {active}')}, {old}")
        else:
            merged = as_lanes(active, "pred").select(result, Lanes(body, old, result.type)).name
        body.lines.append(f"store {stored} {merged}, {where}")
    body.lines.append("ret i64 0")
    return body
