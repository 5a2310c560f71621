"""Which of a function's local variables are in scope at each of its ops."""

from bisect import bisect_left

from cuda_pitfalls.simulator.translate.emitter import Emitter
from cuda_pitfalls.simulator.translate.ops import FRAME, Fixed, Living, Operand
from cuda_pitfalls.simulator.translate.symbols import Area, region_of


def mark(e: Emitter, labels: dict[str, int], line_starts: list[int]) -> None:
    """`labels` and `line_starts` give the op at which each label and each source line begins."""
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
    points = {index: declared.get(area, [0, len(ops)]) for index, area in regions.items()}
    # Code that the compiler adds, such as a destructor's call, may lie outside the labels.
    holders: dict[Operand, int] = {}
    for at, op in enumerate(ops):
        for operand in op.ins:
            index = holders.get(operand)
            if isinstance(operand, Fixed) and operand.source == FRAME:
                index = region_of(operand.value)[1]
                holders.update(dict.fromkeys(op.outs if op.is_move else (), index))
            if index in points:
                points[index] += at, at + 1
    line_starts = [*line_starts, len(ops)]
    spans = {
        index: range(min(each), line_starts[bisect_left(line_starts, max(each))])
        for index, each in points.items()
    }
    changes = {end for span in spans.values() for end in (span.start, span.stop)}
    living: Living = ()
    for at, op in enumerate(ops):
        if at in changes:
            living = tuple((index, 0) for index, span in spans.items() if at in span)
        op.living = living
