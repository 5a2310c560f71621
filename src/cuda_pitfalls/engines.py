"""Chooses where a plan runs. The simulator checks it first, wherever that is."""

import functools
import numbers
import sys

from cuda_pitfalls.errors import CannotSimulateError, NoGpuError, UsageError
from cuda_pitfalls.gpu import pool
from cuda_pitfalls.hardware import Card
from cuda_pitfalls.plan import Plan
from cuda_pitfalls.results import Outcome
from cuda_pitfalls.simulator.simulation import simulate

ENGINES = ("auto", "gpu", "simulator")
_MOST_PATIENCE = 10_000


@functools.cache
def _say_once(reason: str) -> None:
    print(f"Kernels run on the simulator, because {reason}.", file=sys.stderr)


def choose_gpu(on: str) -> pool.Gpu | None:
    if on not in ENGINES:
        raise UsageError(f"`on` must be 'auto', 'gpu' or 'simulator', not {on!r}.")
    try:
        return None if on == "simulator" else pool.find_gpu()
    except NoGpuError as reason:
        if on == "gpu":
            raise NoGpuError(f"No GPU can be used, because {reason}. Use on='simulator' or on='auto'.") from None
        _say_once(str(reason))
        return None


def card_for(on: str) -> Card:
    """The limits that the simulator has."""
    gpu = choose_gpu(on)
    return gpu.card if gpu else Card()


def execute(plan: Plan, on: str, seed: int, patience: float, force: bool) -> tuple[Outcome, bool]:
    """The outcome, and whether the simulator checked it."""
    if not (isinstance(patience, numbers.Real) and 0 < patience <= _MOST_PATIENCE):
        raise UsageError(f"`patience` must be above 0 and at most {_MOST_PATIENCE:,}, not {patience!r}.")
    gpu = choose_gpu(on)
    try:
        simulated = simulate(plan, gpu.card if gpu else Card(), seed, patience)
    except CannotSimulateError as reason:
        if gpu is None:
            raise
        outcome = gpu.run(plan, patience)
        outcome.notes.append(f"This run was not checked. {reason}")
        return outcome, False
    if gpu is None:
        return simulated, True
    if not force and any(finding.kind in ("deadlock", "timeout") for finding in simulated.findings):
        simulated.notes.append("It was not sent to the GPU, where it might hang. force=True sends it.")
        return simulated, True
    try:
        outcome = gpu.run(plan, patience)
    except NoGpuError as reason:
        if on == "gpu":
            raise
        simulated.notes.append(f"This ran on the simulator, because {reason}.")
        return simulated, True
    outcome.findings, outcome.notes = simulated.findings, simulated.notes + outcome.notes
    return outcome, True
