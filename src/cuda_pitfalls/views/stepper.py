"""What the stepper's script is given to show, and still frames for where it cannot run."""

import functools
from collections.abc import Iterable
from html import escape
from importlib import resources
from typing import Any

import numpy as np

from cuda_pitfalls.explain.watch import framing
from cuda_pitfalls.explain.watch.framing import Grid
from cuda_pitfalls.explain.watch.variables import View
from cuda_pitfalls.explain.watch.viewing import Viewing
from cuda_pitfalls.simulator.state import codes, film
from cuda_pitfalls.simulator.translate.symbols import region_of
from cuda_pitfalls.views import markup
from cuda_pitfalls.work.calls import Place
from cuda_pitfalls.work.plan import WARP_SIZE

CSS = resources.files(__package__).joinpath("stepper.css").read_text(encoding="utf-8")
_LINES_AROUND, _MOST_LINES_BETWEEN, _SHORT_FILE = 6, 12, 50
_CELLS_IN_A_STILL = 4
_WAITS = (codes.BARRIER, codes.COUNTED_BARRIER, codes.MBARRIER)


def heading(viewing: Viewing, has_gpu: bool) -> str:
    launch = viewing.names.launch
    grid, block = (_shape(each) for each in (launch.grid, launch.block))
    whose = "in the simulator's order, not the GPU's" if has_gpu else "on the simulator"
    number, count = viewing.names.number + 1, len(viewing.names.plan.launches)
    which = f", launch {number:,} of {count:,}" * (count > 1)
    return f"`{launch.kernel.name}<<<{grid}, {block}>>>`{which}, {whose}"


def script(viewing: Viewing) -> dict[str, Any]:
    """Learners' text is in it only as HTML that is escaped, or under keys that end in "Text"."""
    reel, names, result = viewing.reel, viewing.names, viewing.subject.result
    shots, poses, launch = reel.shots, reel.poses, names.launch
    places = {pc: names.op(pc).place for pc in np.unique(poses["pc"]).tolist()}
    lines = _lines(viewing, filter(None, places.values()))
    rows = {place: row for row, (place, _) in enumerate(lines) if place}
    accesses = np.flatnonzero((reel.touched >= 0).any(axis=1))
    prose = functools.cache(markup.prose)
    return {
        "launch": [names.number, len(names.plan.launches)],
        "blockCount": launch.block_count,
        "threads": launch.threads_per_block,
        "blocks": [
            [block, names.thread(block * launch.thread_span).block_name]
            for block in reel.camera.blocks
        ],
        "lines": [[place.line if place else "", html] for place, html in lines],
        "sentences": list(map(prose, reel.sentences)),
        "warps": reel.warps_of(shots).tolist(),
        "isMove": np.isin(shots["kind"], (film.WORK, film.EVENT, film.HOLD)).tolist(),
        "gaps": {int(n): int(shots["time"][n]) for n in np.flatnonzero(shots["kind"] == film.GAP)},
        "barriers": _barriers(viewing),
        "touched": dict(zip(accesses.tolist(), reel.touched[accesses].tolist(), strict=True)),
        "writes": framing.writes(reel.camera, shots).tolist(),
        "widths": [names.op(pc).alignment for pc in shots["pc"].tolist()],
        "poses": np.c_[
            reel.pose_steps,
            reel.warps_of(poses),
            [rows.get(places[pc] or Place("", 0), -1) for pc in poses["pc"].tolist()],
            poses["lanes"],
            poses["alive"],
            poses["waiting"],
        ].tolist(),
        "grids": [_grid(viewing, grid) for grid in reel.grids],
        "changes": np.array(reel.changes).tolist(),
        "valuesText": reel.texts,
        "verdicts": reel.verdicts(result).T.tolist() if result else [],
        "marks": viewing.marks,
        "finding": markup.prose(viewing.finding),
        "cell": next(iter(viewing.cells_in_question), None),
        "outcome": markup.prose(viewing.outcome()) if viewing.usual or viewing.is_race else "",
        "order": "other" if viewing.usual else "usual" if viewing.is_race else "",
    }


def thread_script(viewing: Viewing, thread: int, views: list[View]) -> dict[str, Any]:
    launch = viewing.names.launch
    block, inside = divmod(thread, launch.thread_span)
    return {
        "warp": viewing.reel.camera.blocks.index(block) * launch.warps_per_block
        + inside // WARP_SIZE,
        "lane": inside % WARP_SIZE,
        "nameText": str(viewing.names.thread(thread)),
        "viewsText": [[step, found, markup.prose(access)] for step, found, access in views],
    }


def stills(viewing: Viewing, title: str, step: int) -> tuple[str, str]:
    """The step on show, those that matter, and the last; as HTML and as text."""
    count = len(viewing.reel.shots)
    between = viewing.marks or [n * count // 3 for n in (1, 2)]
    steps = sorted({step, *between, count - 1} - {0})
    told = [f"Step {n:,} of {count - 1:,}. {viewing.reel.sentences[n]}" for n in steps]
    frames = (
        f'<div class="frame">{markup.paragraph(text)}{_still(viewing, n)}</div>'
        for n, text in zip(steps, told, strict=True)
    )
    outcome = viewing.outcome() if viewing.usual or viewing.is_race else ""
    html = f"{markup.paragraph(title)}{''.join(frames)}{markup.paragraph(outcome)}"
    text = "\n".join([title, *told, outcome]).strip()
    return f'<style>{CSS}</style><div class="stepper">{html}</div>', text


def _still(viewing: Viewing, step: int) -> str:
    reel, shot, html = viewing.reel, viewing.reel.shots[step], ""
    if shot["kind"] in (film.WORK, film.EVENT, film.HOLD):
        if place := viewing.names.op(int(shot["pc"])).place:
            html = markup.quotation(
                {place.line: "".join(_text_of(viewing, place.file)[place.line - 1 : place.line])}
            )
        launch = viewing.names.launch
        present = min(
            launch.threads_per_block - shot["first_thread"] % launch.thread_span, WARP_SIZE
        )
        lanes = (int(shot["lanes"]) >> lane & 1 for lane in range(present))
        dots = "".join(f'<i class="{"runs" if runs else "masked"}"></i>' for runs in lanes)
        html += f'<div class="warp now">{dots}</div>'
    touched = [n for n in dict.fromkeys(reel.touched[step].tolist()) if n >= 0]
    cells = viewing.cells_in_question or touched[:_CELLS_IN_A_STILL]
    memory = reel.memory_at(step)
    held = (f"`{reel.name_of(n)}` is {memory[n]}" for n in sorted(cells))
    return html + markup.paragraph(", ".join(held), "faint")


def _shape(sizes: tuple[int, int, int]) -> str:
    axes = 3 if sizes[2] > 1 else 2 if sizes[1] > 1 else 1
    return str(sizes[:axes] if axes > 1 else sizes[0])


def _text_of(viewing: Viewing, file: str) -> list[str]:
    return viewing.names.launch.kernel.module.source.text_of(file).rstrip().split("\n")


def _lines(viewing: Viewing, places: Iterable[Place]) -> list[tuple[Place | None, str]]:
    """Those that run, and some around them. One with no place is a heading, or a break."""
    numbers: dict[str, set[int]] = {}
    for file, line in sorted(places):
        numbers.setdefault(file, set()).add(line)
    found: list[tuple[Place | None, str]] = [(None, '<span class="c1">not begun</span>')]
    for file, used in numbers.items():
        text, last = _text_of(viewing, file), 0
        around = {n + step for n in used for step in range(-_LINES_AROUND, 2)}
        wanted = [n for n in range(1, len(text) + 1) if n in around or len(text) <= _SHORT_FILE]
        found += [(None, f"<b>{escape(file)}</b>")] * bool(file)
        coloured = markup.coloured("\n".join(text[: max(wanted, default=0)]))
        for number in wanted:
            is_near = 0 < number - last <= _MOST_LINES_BETWEEN and last
            found += [(None, "…")] * bool(last and not is_near)
            shown = range(last + 1 if is_near else number, number + 1)
            found += ((Place(file, n), "".join(coloured[n - 1 : n])) for n in shown)
            last = number
    return found


def _barriers(viewing: Viewing) -> list[int]:
    """The steps at which a first warp comes to one, and at which it opens."""
    found, is_open, shots = [], True, viewing.reel.shots
    for step, (kind, pc) in enumerate(shots[["kind", "pc"]].tolist()):
        arrives = kind == film.EVENT and viewing.names.op(pc).kind in _WAITS
        if kind == film.RELEASE or (arrives and is_open):
            found.append(step)
            is_open = kind == film.RELEASE
    return found


def _space_of(viewing: Viewing, grid: Grid) -> str:
    space, index = region_of(grid.address)
    if space == codes.VARIABLE:
        variable = list(viewing.names.program.symbols.ptx.variables.values())[index]
        return "constant" if variable.space == "const" else "global"
    return "shared" if space == codes.SHARED else "global"


def _grid(viewing: Viewing, grid: Grid) -> dict[str, Any]:
    blocks, span = viewing.reel.camera.blocks, viewing.names.launch.thread_span
    about = f"{_space_of(viewing, grid)}, {grid.element.name}"
    if grid.block >= 0 and len(blocks) > 1:
        about += f", of {viewing.names.thread(blocks[grid.block] * span).block_name}"
    shown = int(np.count_nonzero(grid.indices < grid.count))
    if shown < grid.count:
        about += f"; {shown:,} of {grid.count:,} cells"
    return {
        "nameText": grid.whole.name,
        "aboutText": about,
        "first": grid.first,
        "count": shown,
        "columns": grid.columns,
        "size": grid.element.size,
        "hasNumbers": not grid.element.members or grid.element.size == 2,
        "rows": grid.rows.tolist(),
        "rowsText": [grid.row_name(row) for row in grid.rows.tolist()],
    }
