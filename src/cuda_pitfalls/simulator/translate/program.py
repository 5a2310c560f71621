"""A kernel, ready to run."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from cuda_pitfalls.compiler.module import Entry
from cuda_pitfalls.compiler.stack_frames import frame_sizes
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate import (
    calls,
    flow,
    hoisting,
    inlining,
    library_calls,
    members,
    passes,
    polling,
    reach,
    read_backs,
    rows,
    slots,
)
from cuda_pitfalls.simulator.translate.ops import Numbering, Op, Operand, Routine, label, number
from cuda_pitfalls.simulator.translate.optimise import optimise, shorten_jumps
from cuda_pitfalls.simulator.translate.symbols import Symbols, region_of
from cuda_pitfalls.support import garbage
from cuda_pitfalls.support.errors import CannotSimulateError

MAX_FRAME_BYTES = 512 * 1024  # CUDA's own limit


@dataclass(frozen=True, eq=False)
class Translation:
    kernel: Entry
    symbols: Symbols
    code: rows.Code
    reach: reach.Reach
    stack_bytes: int
    recurses: bool
    orders: bool  # whether it has fences, acquire, release, or syncs of part of a warp or block
    polls: bool  # whether it has a loop that may wait for another thread
    syncs_warps: bool
    is_asynchronous: bool  # whether it has asynchronous copies, mbarriers or counted barriers
    marks_locals: bool  # whether a local variable's address tells its thread
    cuda_frames: Mapping[str, int]  # the bytes of stack that a GPU gives each function, if asked


@functools.lru_cache(maxsize=64)
@garbage.left_alone()
def translate(
    kernel: Entry,
    optimised: bool,
    architecture: int | None = None,
    marks_calls: bool = False,
    parts_names: bool = False,
) -> Translation:
    """With an `architecture`, optimised code counts the stack that its recursion needs there."""
    module = kernel.module
    symbols = Symbols(module, module.optimised_ptx if optimised else module.ptx, parts_names)
    routines = inlining.lower_reachable(kernel.symbol, symbols)
    if marks_calls:
        library_calls.mark(routines, symbols)
    recursive = inlining.recursive_functions(routines)
    cuda_frames = frame_sizes(kernel, architecture) if architecture and recursive else {}
    if cuda_frames and not cuda_frames.keys() >= set(recursive):
        raise CannotSimulateError("The compiled code does not tell the size of each frame.")
    for routine in routines.values() if cuda_frames else ():
        calls.charge_frames(routine, cuda_frames)
    numbering = Numbering()
    linker, entry = calls.Linker(numbering, recursive), numbering.label()
    links = {name: calls.link_bytes(routines[name]) for name in recursive} | {kernel.symbol: 0}
    flats = {
        name: inlining.flatten(name, routines, recursive, numbering, link)
        for name, link in links.items()
    }
    if max(flat.frame_bytes for flat in flats.values()) > MAX_FRAME_BYTES:
        raise CannotSimulateError(
            f"A thread's local variables pass CUDA's limit of {MAX_FRAME_BYTES >> 10} KiB."
        )
    calls_wait = any(op.kind == codes.BARRIER for name in recursive for op in flats[name].ops)
    graphs = {
        name: _prepare(flat, linker, calls_wait, name in recursive) for name, flat in flats.items()
    }
    marks_locals = len(symbols.local) > 1 and reach.may_share_locals(
        [op for graph in graphs.values() for op in flow.all_ops(graph)]
    )
    bodies = {
        name: linker.expand(name, graph, flats[name].frame_bytes, marks_locals)
        for name, graph in graphs.items()
    }
    # Callees lie at lower pcs, so lanes that skip a call wait for those that make it.
    ops = [op for name in recursive for op in (*bodies[name], *linker.returns(name))]
    ops += [label(entry), *bodies[kernel.symbol]]
    graph = flow.to_graph([Op(codes.JUMP, targets=(entry,)), *ops], numbering)
    code = rows.assemble(graph, entry, symbols)
    orders = any(map(_needs_order_graph, code.ops))
    survey = reach.survey(code.ops, orders)
    survey.stored.update(map(region_of, symbols.initial_pointers))
    stack_bytes = flats[kernel.symbol].frame_bytes + (calls.STACK_BYTES if recursive else 0)
    polls = any(op.kind == codes.POLL for op in code.ops)
    syncs_warps = any(map(_syncs_warp, code.ops))
    return Translation(
        kernel,
        symbols,
        code,
        survey,
        stack_bytes,
        bool(recursive),
        orders,
        polls,
        syncs_warps,
        any(map(_is_asynchronous, code.ops)),
        marks_locals,
        cuda_frames,
    )


def _prepare(flat: Routine, linker: calls.Linker, calls_wait: bool, recurses: bool) -> flow.Graph:
    numbering = flat.numbering
    path: Operand = number(0, 64)
    if calls_wait and recurses:
        flat.inputs.append(path := numbering.register(64))
    graph = flow.to_graph([*linker.load(flat.inputs, 8), *flat.ops], numbering)
    passes.add_paths(graph, numbering, path, calls_wait)
    members.confine(graph, numbering)
    graph = optimise(graph, numbering)
    members.drop_settled(graph)
    read_backs.mark(graph)
    polling.mark_polling(graph, numbering)
    graph, loops = flow.arrange(graph)
    _blame_loops(graph, loops)
    hoisting.hoist(graph, loops)
    slots.merge_copies(graph)
    return flow.arrange(shorten_jumps(graph))[0]


def _syncs_warp(op: Op) -> bool:
    return op.kind == codes.COLLECTIVE and op.variant == codes.SYNC


def _is_asynchronous(op: Op) -> bool:
    is_deferred = bool(op.order & codes.IS_DEFERRED)
    return is_deferred or codes.COUNTED_BARRIER <= op.kind <= codes.AWAIT_COPIES


def _needs_order_graph(op: Op) -> bool:
    if _syncs_warp(op):
        return op.ins != (number(codes.ALL_LANES, 32),)
    is_fence = bool(op.order & (codes.ACQUIRES | codes.RELEASES))
    return is_fence or op.kind in (codes.COUNTED_BARRIER, codes.MBARRIER)


def _blame_loops(graph: flow.Graph, loops: list[flow.Loop]) -> None:
    """The innermost loop that does not count its rounds, or else the outermost."""
    for loop in loops:
        place, is_counted = polling.place_of(graph, loop), polling.is_counted(graph, loop)
        for op in flow.all_ops(graph, loop.blocks):
            if not (is_counted and op.loop):
                op.loop = place
