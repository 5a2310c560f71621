"""Running `lab = lesson(...)` again makes a new lab, while the old one is still on screen.

The lab that takes an earlier one's name in the notebook takes over from it. Two labs under two
names keep apart.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from cuda_pitfalls.lab import interrupts

Heir = TypeVar("Heir")

_pending: list[tuple[Any, dict[str, Any], Callable[[Any], None]]] = []


def watch(new: Heir, is_alike: Callable[[Any], bool], take_over: Callable[[Heir], None]) -> None:
    """`new` has no name yet, so the question waits for `settle`, or for the cell's end."""
    if not (shell := interrupts.shell()):
        return
    # Names such as `_` are IPython's, for a cell's last value.
    named = {
        name: each for name, each in shell.user_ns.items() if name[0] != "_" and is_alike(each)
    }
    if named:
        _pending.append((new, named, take_over))
        if _end_cell not in shell.events.callbacks["post_run_cell"]:
            shell.events.register("post_run_cell", _end_cell)


def settle() -> None:
    for entry in list(_pending):
        new, named, take_over = entry
        if names := [name for name in named if interrupts.shell().user_ns.get(name) is new]:
            _pending.remove(entry)
            take_over(named[names[0]])


def _end_cell(_: object) -> None:
    settle()
    _pending.clear()
