"""Marks the calls of the math library and of half arithmetic, so that each counts as one operation.

A FOLLOW op after the call takes its result and the operands that it was given. Other library
functions, such as a reduction, are followed instruction by instruction.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cuda_pitfalls.compiler.ptx import Function, Variable, source_name
from cuda_pitfalls.simulator import floats
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.ops import CALL, Op, Operand, Routine, bits_of
from cuda_pitfalls.simulator.translate.symbols import Symbols

_OPERATORS = {"pl": "+", "mi": "-", "ml": "*", "dv": "/"}
_SHORT = r"(6__half|7__half2|13__nv_bfloat16|14__nv_bfloat162)"
# A mangled function or operator whose parameters are all of one short type.
_OF_SHORTS = re.compile(
    rf"_Z(?:N\d+_INTERNAL\w*?)?L?(\d+\w+?|[pmd][lLiIvV])E?(?:RK?)?{_SHORT}((?:(?:RK)?S\d?_)*)"
)


class _Signature(NamedTuple):
    name: str
    result: int
    operands: list[int]  # the form of each input; 0 for the address of a result
    writes_first: bool = False  # its result goes where its first input points


def mark(routines: dict[str, Routine], symbols: Symbols) -> None:
    signatures = {
        name: found
        for name, routine in routines.items()
        if (found := _signature(symbols.ptx.functions[name], routine))
        and _only_computes(name, routines)
    }
    for name, routine in routines.items():
        if name not in signatures:
            routine.ops = [
                new
                for op in routine.ops
                for new in (
                    _marked(op, signatures[op.name], routine)
                    if op.kind == CALL and op.name in signatures
                    else [op]
                )
            ]


def _only_computes(name: str, routines: dict[str, Routine]) -> bool:
    """With some arithmetic, none of the learner's code, and no word with other threads."""
    reached, has_arithmetic = [name], False
    for each in reached:
        for op in routines[each].ops:
            if op.place or op.kind in (codes.ATOMIC, codes.BARRIER, codes.COLLECTIVE):
                return False
            if op.kind == CALL and op.name not in reached:
                reached.append(op.name)
            has_arithmetic |= floats.forms_of(op) > 0
    return has_arithmetic


def _signature(function: Function, routine: Routine) -> _Signature | None:
    inputs = len(routine.inputs)
    if function.is_kernel or not 0 < inputs == len(function.parameters):
        return None
    if found := _OF_SHORTS.fullmatch(function.name):
        form, count = floats.NAMED[found[2].lstrip("0123456789")], 1 + found[3].count("_")
        sign = _OPERATORS.get(found[1].lower())
        name = sign or source_name(function.name)
        if inputs > count or (sign and found[1][1].isupper()):  # a pair's result, or `a /= b`
            return _Signature(name, form, [0] * (inputs - count) + [form] * count, True)
        # A number that is no array is a truth value or an integer.
        sizes = [each.size for each in function.results if each.is_array]
        return _Signature(name, form, [form] * count) if sizes == [floats.size_of(form)] else None
    result = re.search(r"st\.param\.(f32|f64)\s+\[func_retval0", function.body)
    if not result or any(each.is_array for each in (*function.results, *function.parameters)):
        return None
    operands = [_form_of(each, function) for each in function.parameters]
    if not all(operands) or operands == [codes.INT] * inputs:
        return None
    return _Signature(source_name(function.name), floats.IN_PTX[result[1]], operands)


def _form_of(parameter: Variable, function: Function) -> int:
    """0 for what may be a pointer."""
    load = re.search(
        rf"ld\.param\.(f32|f64)\s+%\w+, \[{re.escape(parameter.name)}\b", function.body
    )
    return floats.IN_PTX[load[1]] if load else codes.INT if parameter.size == 4 else 0


def _marked(call: Op, signature: _Signature, caller: Routine) -> Iterator[Op]:
    given = [(x, form) for x, form in zip(call.ins, signature.operands, strict=True) if form]
    if len(given) > codes.MOST_FLOATS or not (signature.writes_first or len(call.outs) == 1):
        yield call
        return
    mark = functools.partial(Op, codes.FOLLOW, place=call.place, living=call.living)
    operands: list[Operand] = []
    for operand, form in given:
        size = floats.size_of(form)
        if size < 8 and bits_of(operand) == 64:
            operands.append(value := caller.numbering.register(8 * size))
            yield mark((value,), (operand,), variant=codes.OPERAND_AT, width=size)
        else:
            operands.append(operand)
    forms = floats.packed([signature.result, *(form for _, form in given)])
    mark = functools.partial(mark, name=signature.name, forms=forms)
    if signature.writes_first:
        width = floats.size_of(signature.result)
        yield from (call, mark((), (call.ins[0], *operands), variant=codes.RESULT_AT, width=width))
    else:
        result = caller.numbering.register(bits_of(call.outs[0]))
        yield replace(call, outs=(result,))
        yield mark(call.outs, (result, *operands), variant=codes.RESULT)
