"""A kernel, ready to run."""

import functools
from dataclasses import dataclass

from cuda_pitfalls.compiler.module import Entry
from cuda_pitfalls.errors import CannotSimulateError
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.translate import calls, flow, inlining, polling, reach, rows, slots
from cuda_pitfalls.simulator.translate.ops import Numbering, Op, label, number
from cuda_pitfalls.simulator.translate.optimise import optimise, shorten_jumps
from cuda_pitfalls.simulator.translate.symbols import Symbols, region_of

MAX_FRAME_BYTES = 512 * 1024  # CUDA's own limit


@dataclass(frozen=True, eq=False)
class Program:
    kernel: Entry
    symbols: Symbols
    code: rows.Code
    reach: reach.Reach
    stack_bytes: int
    recurses: bool
    orders: bool  # whether it has fences, acquire, release or partial warp syncs
    polls: bool  # whether it has a loop that may wait for another thread
    syncs_warps: bool


@functools.lru_cache(maxsize=64)
def translate(kernel: Entry, optimised: bool) -> Program:
    module = kernel.module
    symbols = Symbols(module, module.optimised_ptx if optimised else module.ptx)
    routines = inlining.lower_reachable(kernel.symbol, symbols)
    recursive = inlining.recursive_functions(routines)
    numbering = Numbering()
    linker, entry = calls.Linker(numbering, recursive), numbering.label()
    bodies: dict[str, list[Op]] = {}
    for name in (*recursive, kernel.symbol):
        link = calls.link_bytes(routines[name]) if name in recursive else 0
        flat = inlining.flatten(name, routines, recursive, numbering, link)
        graph = optimise(
            flow.to_graph([*linker.load(flat.inputs, 8), *flat.ops], numbering), numbering
        )
        polling.mark_polling(graph, numbering)
        _blame_loops(graph)
        slots.merge_copies(graph)
        graph = flow.arrange(shorten_jumps(graph))[0]
        bodies[name] = linker.expand(name, graph, flat.frame_bytes)
    if flat.frame_bytes > MAX_FRAME_BYTES:
        raise CannotSimulateError(
            f"A thread's local variables pass CUDA's limit of {MAX_FRAME_BYTES >> 10} KiB."
        )
    # Callees lie at lower pcs, so lanes that skip a call wait for those that make it.
    ops = [op for name in recursive for op in (*bodies[name], *linker.returns(name))]
    ops += [label(entry), *bodies[kernel.symbol]]
    graph = flow.to_graph([Op(codes.JUMP, targets=(entry,)), *ops], numbering)
    code = rows.assemble(graph, entry, symbols)
    orders = any(map(_needs_order_graph, code.ops))
    survey = reach.survey(code.ops, orders)
    survey.stored.update(map(region_of, symbols.initial_pointers))
    stack_bytes = flat.frame_bytes + (calls.STACK_BYTES if recursive else 0)
    polls = any(op.kind == codes.POLL for op in code.ops)
    syncs_warps = any(map(_syncs_warp, code.ops))
    return Program(
        kernel, symbols, code, survey, stack_bytes, bool(recursive), orders, polls, syncs_warps
    )


def _syncs_warp(op: Op) -> bool:
    return op.kind == codes.COLLECTIVE and op.variant == codes.SYNC


def _needs_order_graph(op: Op) -> bool:
    if _syncs_warp(op):
        return op.ins != (number(codes.ALL_LANES, 32),)
    return bool(op.order & (codes.ACQUIRES | codes.RELEASES))


def _blame_loops(graph: flow.Graph) -> None:
    """The innermost loop that does not count its rounds, or else the outermost."""
    for loop in flow.arrange(graph)[1]:
        place, is_counted = polling.place_of(graph, loop), polling.is_counted(graph, loop)
        for op in flow.all_ops(graph, loop.blocks):
            if not (is_counted and op.loop):
                op.loop = place
