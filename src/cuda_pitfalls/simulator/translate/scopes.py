"""Which of a function's local variables are in scope at each of its ops."""

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.emitter import Emitter
from cuda_pitfalls.simulator.translate.ops import FRAME, Fixed, Living, Op, Operand
from cuda_pitfalls.simulator.translate.symbols import Area, region_of


def mark(e: Emitter, labels: dict[str, int]) -> None:
    """`labels` gives the op that follows each."""
    ops, regions = e.routine.ops, e.frame.regions()
    if not regions:
        return
    declared: dict[Area, list[int]] = {}
    if e.symbols.is_described:
        for place, start, end in e.symbols.module.debug_info.scopes(e.function.name):
            if place.symbol in e.frame:
                area = e.frame.area_at(place.symbol, place.offset)
                if area.line:
                    span = labels.get(start, 0), labels.get(end, len(ops))
                    declared.setdefault(area, []).extend(span)
    labelled = {
        index: range(min(declared[area]), max(declared[area]))
        if area in declared
        else range(len(ops))
        for index, area in regions.items()
    }
    spans = _with_added_code(ops, labelled)
    changes = {end for span in spans.values() for end in (span.start, span.stop)}
    living: Living = ()
    for at, op in enumerate(ops):
        if at in changes:
            living = tuple((index, 0) for index, span in spans.items() if at in span)
        op.living = living


def _with_added_code(ops: list[Op], labelled: dict[int, range]) -> dict[int, range]:
    """A loop that copies a variable, or its destructor's call, may lie outside its labels."""
    spans = dict(labelled)
    holders: dict[Operand, int] = {}
    for at, op in enumerate(ops):
        for operand in op.ins:
            index, is_named = holders.get(operand), False
            if isinstance(operand, Fixed) and operand.source == FRAME:
                index, is_named = region_of(operand.value)[1], True
            if index in spans:
                spans[index] = range(min(spans[index].start, at), max(spans[index].stop, at + 1))
                if op.kind == codes.COMPUTE and (is_named or at not in labelled[index]):
                    holders[op.outs[0]] = index
    return spans
