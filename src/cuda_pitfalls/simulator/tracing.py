"""Runs a plan again, on the same schedule, and keeps some of its events."""

import ctypes
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuda_pitfalls.plan import Array, Pointer
from cuda_pitfalls.results import Run, Thread
from cuda_pitfalls.simulator.launching import warps_per_block
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.machine.state import Event
from cuda_pitfalls.simulator.naming import Cell, Names
from cuda_pitfalls.simulator.simulation import Simulation
from cuda_pitfalls.simulator.storage import Storage
from cuda_pitfalls.simulator.translate.program import translate

CAPACITY = 2**19  # events; the last ones are kept
_FIELDS = [(name, np.int64) for name in Event.fields]


class Step(NamedTuple):
    """An event, in the learner's terms."""

    kind: int
    thread: Thread
    line: int | None
    cell: Cell | None
    value: str


@dataclass(frozen=True)
class Events:
    run: Run
    table: Array  # one row of `Event` fields each, in the order in which they happened

    def of_kind(self, *kinds: int) -> Array:
        chosen: Array = self.table[np.isin(self.table["kind"], kinds)]
        return chosen

    def step(self, row: Array) -> Step:
        names = names_in(self.run, int(row["launch"]))
        op, cell = names.op(int(row["pc"])), names.cell(int(row["where"]))
        raw = row["value"].tobytes()[: op.width]
        is_number = cell and cell.kind in ("i", "u", "f", "b") and cell.element_size == op.width
        value = (
            str(np.frombuffer(raw, f"{cell.kind}{op.width}")[0])
            if cell and is_number
            else f"0x{raw[::-1].hex()}"
        )
        return Step(
            int(row["kind"]),
            names.thread(int(row["thread"])),
            op.place and op.place.line,
            cell,
            value,
        )


def names_in(run: Run, launch: int) -> Names:
    return Names(run.plan, launch, translate(run.plan.launches[launch].kernel, False))


def touching(run: Run, pointer: Pointer, size: int) -> Events:
    """Every access that starts within these bytes."""
    simulation = Simulation(run.plan, run.options)
    trace = simulation.launcher.machine.trace
    trace.first_address, trace.address_count = (
        simulation.launcher.memory.pointer_value(pointer),
        size,
    )
    return _replay(run, simulation)


def by_thread(run: Run, thread: Thread) -> Events:
    """Its accesses, and which of them strayed, raced or read unset memory."""
    simulation = Simulation(run.plan, run.options)
    trace = simulation.launcher.machine.trace
    trace.first_thread = trace.other_first_thread = thread.number
    trace.launch, trace.thread_count = thread.launch, 1
    return _replay(run, simulation)


def by_blocks(run: Run, one: Thread, other: Thread, address: int | None, per_warp: bool) -> Events:
    """The two threads' blocks. `per_warp` keeps one lane of each access: that at `address`, if
    any.
    """
    simulation = Simulation(run.plan, run.options)
    trace, span = (
        simulation.launcher.machine.trace,
        warps_per_block(run.plan.launches[one.launch]) * codes.WARP_SIZE,
    )
    trace.first_thread, trace.other_first_thread = (
        one.number // span * span,
        other.number // span * span,
    )
    trace.launch, trace.thread_count, trace.per_warp = one.launch, span, per_warp
    if address is not None:
        trace.first_address, trace.address_count = address, 1
    return _replay(run, simulation)


def everything(run: Run) -> Events:
    simulation = Simulation(run.plan, run.options)
    trace = simulation.launcher.machine.trace
    trace.launch, trace.thread_count = -1, 2**62
    return _replay(run, simulation)


def _replay(run: Run, simulation: Simulation) -> Events:
    storage, trace = Storage(), simulation.launcher.machine.trace
    trace.events, trace.capacity = storage.records(Event, CAPACITY), CAPACITY
    simulation.run()
    kept = np.frombuffer(
        ctypes.string_at(trace.events.address, min(trace.count, CAPACITY) * Event.stride), _FIELDS
    )
    return Events(run, np.roll(kept, -trace.count) if trace.count > CAPACITY else kept)
