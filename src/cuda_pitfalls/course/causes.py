"""Diagrams of why a run went wrong, made from that run's own layout and events."""

import itertools
from collections.abc import Iterator

import numpy as np

from cuda_pitfalls import arguments, hardware
from cuda_pitfalls.compiler.module import Parameter
from cuda_pitfalls.course.lesson import Diagram
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.plan import PAGE_BYTES, Argument, Launch, Pointer, ReadThrough
from cuda_pitfalls.results import Finding, Run
from cuda_pitfalls.simulator import tracing
from cuda_pitfalls.simulator.launching import bytes_read_through
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.naming import Cell, Names
from cuda_pitfalls.simulator.regions import HEAP_BYTES

_MOST_ARRAYS, _MOST_ARGUMENTS, _MOST_RUNS = 6, 6, 7


def _at(cell: Cell, index: int) -> str:
    return f"{cell.name}[{index}]" if cell.element_size else f"byte {index}"


def _memory(names: Names, cell: Cell) -> Iterator[tuple[str, int, int]]:
    """The pieces of the space that `cell` is in, each with its extent relative to `cell`'s
    array.
    """
    if cell.pointer:
        offsets, size = names.plan.layout
        origin = offsets[cell.pointer.buffer]
        nearest = sorted(offsets, key=lambda each: abs(offsets[each] - origin))[:_MOST_ARRAYS]
        pieces = [
            (names.plan.name_of(each, names.launch), offsets[each], each.content.nbytes)
            for each in nearest
        ]
    else:
        origin, size, pieces = 0, cell.size, [(cell.name, 0, cell.size)]
    end = 0
    for name, start, length in sorted(pieces, key=lambda piece: piece[1]):
        if start > end:
            yield f"~unused\n{start - end:,} B", end - origin, start - origin
        yield (
            f"{'*' * (start == origin)}{name}\n{length:,} B",
            start - origin,
            start + length - origin,
        )
        end = start + length
    if size > end:
        yield f"~left in the page\n{size - end:,} B", end - origin, size - origin
    beyond = "~not mapped" if cell.pointer else "~not part of it"
    yield beyond, size - origin, 2**62
    if cell.offset < -origin:
        yield beyond, -(2**62), -origin


def memory_map(names: Names, finding: Finding, cell: Cell) -> Diagram:
    pieces = sorted(_memory(names, cell), key=lambda piece: piece[1])
    landing = next(n for n, (_, start, end) in enumerate(pieces) if start <= cell.offset < end)
    edge = [
        index
        for index in (range(3) if cell.offset < 0 else range(cell.count - 3, cell.count))
        if 0 <= index < cell.count
    ]
    gap = ["~..."] * (not -1 <= cell.index <= cell.count)
    boxes = [*(f"*{_at(cell, index)}" for index in edge), *gap, f"!{_at(cell, cell.index)}"]
    boxes = [*boxes[len(edge) :][::-1], *boxes[: len(edge)]] if cell.offset < 0 else boxes
    pages = f" Arrays start every 512 bytes, in pages of {PAGE_BYTES >> 20} MiB." * bool(
        cell.pointer
    )
    return Diagram(
        f"Where the access by {finding.thread} at line {finding.line} landed. Not to scale.{pages}",
        [("the access", "|".join(boxes)), ("memory", "|".join(text for text, _, _ in pieces))],
        [(0, 0 if cell.offset < 0 else len(boxes) - 1, 1, landing)],
    )


def alignment_map(finding: Finding, cell: Cell, needed: int) -> Diagram:
    step, start = min(cell.element_size or 1, needed), cell.offset // needed * needed
    step = max(step, needed // 4) if cell.offset % max(step, needed // 4) == 0 else step
    offsets = range(start, start + 2 * needed, step)
    cells = (
        f"{'!' * (0 <= at - cell.offset < needed)}{_at(cell, at // (cell.element_size or 1))}\nbyte"
        f" {at}"
        for at in offsets
    )
    starts = ("*allowed" if at % needed == 0 else "~no" for at in offsets)
    return Diagram(
        f"The {needed} bytes that {finding.thread} asked for at line {finding.line} straddle a"
        f" {needed}-byte boundary.",
        [("may it start here?", "|".join(starts)), ("the access", "|".join(cells))],
    )


def unset_map(run: Run, finding: Finding, cell: Cell) -> Diagram:
    """Which cells of a shared array the block had set before the read."""
    assert finding.thread is not None
    assert finding.address is not None
    events = tracing.by_blocks(run, finding.thread, finding.thread, None, per_warp=False).table
    reads = (events["kind"] != codes.WRITE_EVENT) & (events["where"] == finding.address)
    before = events[: reads.argmax()]
    offsets = before["where"][before["kind"] == codes.WRITE_EVENT] - (finding.address - cell.offset)
    written = set((offsets // (cell.element_size or 1)).tolist())
    marks = [
        "!" if index == cell.index else "*" if index in written else "~"
        for index in range(cell.count)
    ]
    edges = [index for index, mark in enumerate(marks) if index == 0 or mark != marks[index - 1]]
    words = {"*": "set", "~": "never set", "!": "read, never set"}
    runs = [
        f"{marks[first]}{_at(cell, first)}{f' to [{end - 1}]' * (end - first > 1)}"
        f"\n{words[marks[first]]}"
        for first, end in zip(edges, [*edges[1:], cell.count], strict=True)
    ]
    middle = max(edges.index(cell.index) - _MOST_RUNS // 2, 0)
    return Diagram(
        f"The block's copy of `{cell.name}` when {finding.thread} read it at line {finding.line}.",
        [("shared memory", "|".join(runs[middle : middle + _MOST_RUNS]))],
    )


def leak_map(run: Run, finding: Finding) -> Diagram:
    launches = len(run.plan.launches)
    boxes = [
        f"!launch {number + 1}\n{finding.count // launches:,} kept"
        for number in range(min(launches, _MOST_RUNS))
    ]
    is_full = any("null pointer" in note for note in run.notes)
    boxes = (
        [f"!{finding.count:,} allocations\nnever freed"]
        if is_full or finding.count % launches
        else boxes
    )
    return Diagram(
        f"What line {finding.line} left on the heap. It outlives the launch.",
        [
            (
                f"heap, {HEAP_BYTES >> 20} MiB",
                "|".join([*boxes, "!full: new gives null" if is_full else "~still free"]),
            )
        ],
    )


def coverage_map(result: Result) -> Diagram | None:
    """Which block wrote which cells, if some wrong cell was written by none."""
    writers = result.writers(np.arange(result.wrong.size))
    if not (result.wrong.reshape(-1) & (writers < 0)).any():
        return None
    edges = [0, *(np.flatnonzero(np.diff(writers)) + 1).tolist(), len(writers)]
    runs = list(itertools.pairwise(edges))[-_MOST_RUNS:]
    skipped = "~...|" * (runs[0][0] > 0)
    blocks = (
        f"*block {writers[first] & codes.ALL_LANES}" if writers[first] >= 0 else "!no block"
        for first, _ in runs
    )
    cells = (f"{'!' * int(writers[first] < 0)}{first} to {end - 1}" for first, end in runs)
    arrows = [
        (0, n + bool(skipped), 1, n + bool(skipped))
        for n, (first, _) in enumerate(runs)
        if writers[first] >= 0
    ]
    return Diagram(
        "Which block wrote which cells.",
        [("written by", skipped + "|".join(blocks)), ("cells", skipped + "|".join(cells))],
        arrows,
    )


def _argument_boxes(
    run: Run, launch: Launch, parameter: Parameter, argument: Argument
) -> list[str]:
    if isinstance(argument, Pointer):
        array = (
            f"the array `{run.plan.name_of(argument.buffer, launch)}`\nof"
            f" {argument.buffer.content.dtype}".replace("`", "")
        )
        is_bad = parameter.name in dict(launch.mismatches)
        return [
            f"&{parameter.name}",
            f"the address of\n{parameter.name}[0]",
            ("!" if is_bad else "*") + array,
        ]
    if isinstance(argument, ReadThrough):
        if not argument.pointer.buffer.is_pinned:
            return [
                f"!{parameter.name}",
                "!device memory: the host\ncannot read it",
                "!segmentation fault",
            ]
        raw = bytes_read_through(argument, parameter.size)
        return [
            f"!{parameter.name}",
            f"!the array's first bytes\n{raw.hex(' ')}",
            f"!address 0x{raw[::-1].hex().upper()}\nno array is there",
        ]
    mark = "!" if parameter.name in dict(launch.mismatches) else "*"
    return [
        f"&{parameter.name}",
        argument[:8].hex(" "),
        f"{mark}{parameter.type.name} {arguments.as_seen(parameter, argument)}",
    ]


def argument_table(run: Run) -> Diagram:
    launch = run.plan.launches[0]
    pairs = list(zip(launch.kernel.parameters, launch.args, strict=True))[:_MOST_ARGUMENTS]
    rows = [
        (f"{each.type.name} {each.name}", "|".join(_argument_boxes(run, launch, each, argument)))
        for each, argument in pairs
    ]
    return Diagram(
        "The driver follows each entry of the table, and copies the bytes there into the kernel's"
        " parameter.",
        [("", "~table entry|~bytes found there|~what the kernel gets"), *rows],
        [(row, box, row, box + 1) for row in range(1, len(rows) + 1) for box in (0, 1)],
    )


def limits_table(run: Run, launch: Launch) -> Diagram:
    sizes = [
        ("threads in a block", launch.threads_per_block, hardware.MAX_THREADS),
        ("blocks in x", launch.grid[0], hardware.MAX_GRID[0]),
        ("blocks in y", launch.grid[1], hardware.MAX_GRID[1]),
        ("dynamic shared bytes", launch.shared_mem, hardware.MAX_SHARED_BYTES),
    ]
    if launch.cooperative and run.options.card and launch.threads_per_block > 0:
        sizes.append(
            (
                "blocks at once",
                launch.block_count,
                run.options.card.resident_blocks(launch.threads_per_block, launch.shared_mem),
            )
        )
    rows = [
        (name, f"{'!' * (size > limit or size < ('shared' not in name))}{size:,}|~{limit:,}")
        for name, size, limit in sizes
    ]
    return Diagram(
        "One size out of range, and the whole launch is refused.",
        [("", "~asked for|~the most allowed"), *rows],
    )


def residency_map(run: Run, finding: Finding) -> Diagram | None:
    """For a deadlock in a grid that the card cannot hold at once."""
    assert finding.thread is not None
    launch, card = run.plan.launches[finding.thread.launch], run.options.card or hardware.Card()
    room = card.resident_blocks(launch.threads_per_block, launch.shared_mem)
    if not 0 < room < launch.block_count:
        return None
    left = launch.block_count - room
    rest = f"{left:,} block{'s' * (left > 1)}"
    return Diagram(
        "Each group waits for the other. A block keeps its place on the card until it ends.",
        [
            ("on the card", f"*{room:,} blocks|!wait at line {finding.line}"),
            ("not started", f"~{rest}|~wait for a free place"),
        ],
        [(0, 1, 1, 0), (1, 1, 0, 0)],
    )


def diagram_for(run: Run) -> Diagram | None:
    """For the run's first finding, if it is of a kind that boxes can show."""
    if any(
        each.mismatches or any(isinstance(argument, ReadThrough) for argument in each.args)
        for each in run.plan.launches[:1]
    ):
        return argument_table(run)
    if run.outcome.refusals:
        return limits_table(run, run.plan.launches[min(run.outcome.refusals)])
    finding = run.findings[0] if run.findings else None
    if finding and finding.kind == "leak":
        return leak_map(run, finding)
    if finding and finding.thread and finding.kind == "deadlock":
        return residency_map(run, finding)
    if not (finding and finding.thread and finding.address):
        return None
    names = tracing.names_in(run, finding.thread.launch)
    cell = names.cell(finding.address)
    if not cell or cell.space == codes.HEAP:
        return None
    if finding.kind == "out-of-bounds" and not 0 <= cell.offset < cell.size:
        return memory_map(names, finding, cell)
    if finding.kind == "misaligned":
        on_line = (
            op.alignment
            for op in names.program.code.ops
            if op.place and op.place.line == finding.line
        )
        return alignment_map(finding, cell, max(on_line))
    return (
        unset_map(run, finding, cell)
        if finding.kind == "uninitialized" and cell.space == codes.SHARED
        else None
    )
