"""The variables of a function that are not in its frame, and the registers that hold them."""

import re
from collections import defaultdict
from typing import NamedTuple

from cuda_pitfalls.compiler import shared_types
from cuda_pitfalls.compiler.debug_info import Declared, Local
from cuda_pitfalls.compiler.source import without_comments
from cuda_pitfalls.simulator.naming import Names
from cuda_pitfalls.simulator.translate import special
from cuda_pitfalls.simulator.translate.ops import Place, Register, Routine, number

_FROM_PREDICATE = number(1, 16), number(0, 16)


class Variable(NamedTuple):
    declared: Declared
    serials: range  # of the ops at which it is known
    first: bytes | None  # what it holds until a register is written
    is_kept: bool


class Function(NamedTuple):
    variables: list[Variable]
    named: dict[Register, list[int]]  # by their places in `variables`
    is_own: bool


def of(names: Names, function: str, routine: Routine, table: bytes) -> Function:
    """`table` is the launch's."""
    kernel, found, named = names.launch.kernel, list[Variable](), defaultdict(list)
    registers = {name: register for register, name in routine.register_names.items()}
    symbols = (each.name for each in kernel.module.ptx.functions[kernel.symbol].parameters)
    starts = (special.PARAMETERS_START + each.offset for each in kernel.parameters)
    arguments = {symbol: table[start:] for symbol, start in zip(symbols, starts, strict=True)}
    for local in kernel.module.debug_info.locals_of(function):
        declared, symbol = local.declared, local.places[0].symbol if local.places else ""
        place = names.program.symbols.place(((local.file, declared.line),))
        is_own = declared.name and not declared.name.startswith(shared_types.PREFIX)
        # One with a symbol lies in the frame, or is on show as shared memory.
        if not (is_own and place) or (symbol and symbol not in arguments):
            continue
        holders = [registers[each.register] for each in local.places if each.register in registers]
        holders = holders or _holders_of_a_bool(names, routine, local, place)
        for register in holders:
            named[register].append(len(found))
        first = arguments.get(symbol)
        if local.constant is not None:
            first = (local.constant % 2**64).to_bytes(8, "little")
        low, high = (each and each.serial for each in map(routine.labelled.get, local.scope))
        serials = range(low or 0, high or len(routine.ops) + 1)
        found.append(Variable(declared, serials, first, bool(holders or first)))
    return Function(found, dict(named), any(op.place for op in routine.ops))


def _holders_of_a_bool(
    names: Names, routine: Routine, local: Local, place: Place
) -> list[Register]:
    """The compiler names no register for one. If it is set once only, its line shows which."""
    if local.declared.type.kind != "b":
        return []
    text = without_comments(names.launch.kernel.module.source.text_of(place.file))
    settings = re.findall(rf"\b{re.escape(local.declared.name)}\s*[|&^]?=(?!=)", text)
    made = [op for op in routine.ops if op.place == place and op.ins[:2] == _FROM_PREDICATE]
    return made[0].registers_written() if len(made) == len(settings) == 1 else []
