"""Variables that live in registers, and that some path reads before it sets them."""

import re

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import flow
from cuda_pitfalls.simulator.translate.emitter import Emitter
from cuda_pitfalls.simulator.translate.ops import LABEL, Op, Place, Register

_USED_BEFORE_SET = 549


def mark(e: Emitter) -> None:
    """Give each such register a first, unset value. Afterwards no path reads one undefined."""
    routine = e.routine
    graph = flow.to_graph(routine.ops, routine.numbering)
    unset = sorted(flow.live_in(graph)[next(iter(graph))] - set(routine.inputs))
    names = e.symbols.module.debug_info.register_names(e.function.name) if unset else {}
    first_values = [Op(codes.UNDEFINE, (each,), name=_name_of(e, each, names)) for each in unset]
    routine.ops[:0] = first_values
    for warning in e.symbols.module.warnings:
        if warning.code == _USED_BEFORE_SET:
            _accuse(
                routine.ops, Place("", warning.line), "".join(re.findall(r'"(.*)"', warning.text))
            )


def _accuse(ops: list[Op], place: Place, name: str) -> None:
    """Even debug code folds some uses of an unset variable away; then only the warning is left."""
    control = (LABEL, codes.JUMP, codes.BRANCH)
    on_line = [n for n, op in enumerate(ops) if op.place == place and op.kind not in control]
    if on_line:
        ops.insert(on_line[-1], Op(codes.ACCUSE, name=name, place=place))


def _name_of(e: Emitter, register: Register, names: dict[str, str]) -> str:
    """The debug information may name only a copy of it."""
    copies = [register]
    for each in copies:
        if name := names.get(e.routine.register_names.get(each, "")):
            return name
        for op in e.routine.ops:
            if op.is_move and each in (*op.ins, *op.outs):
                copies += [
                    r for r in (*op.registers_written(), *op.registers_read()) if r not in copies
                ]
    return ""
