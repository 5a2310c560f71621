"""Runs a plan on the simulator."""

import re

from cuda_pitfalls import progress
from cuda_pitfalls.errors import CannotSimulateError
from cuda_pitfalls.hardware import Card, Refusal
from cuda_pitfalls.plan import Launch, Plan, ReadThrough
from cuda_pitfalls.results import HOST_CRASH, MAX_OUTPUT_CHARACTERS, SIMULATOR, Finding, Outcome
from cuda_pitfalls.simulator import launching, merged_accesses
from cuda_pitfalls.simulator.findings import Findings, leaks
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.naming import Names, line_text
from cuda_pitfalls.simulator.native import core
from cuda_pitfalls.simulator.printing import Printing, lanes_in
from cuda_pitfalls.simulator.translate.program import translate
from cuda_pitfalls.simulator.wording import Wording

MAX_THREADS = 2**26
MAX_ARRAY_BYTES = 2**30

_ERRORS = {
    codes.ILLEGAL_ADDRESS: "cudaErrorIllegalAddress",
    codes.MISALIGNED_ADDRESS: "cudaErrorMisalignedAddress",
    codes.ASSERTED: "cudaErrorAssert",
    codes.TRAPPED: "cudaErrorLaunchFailure",
    codes.DEADLOCKED: "cudaErrorLaunchTimeout",
    codes.TIMED_OUT: "cudaErrorLaunchTimeout",
}
_FEATURES = {
    r"^(wmma|mma|wgmma|ldmatrix|stmatrix|movmatrix)": "tensor cores",
    r"^(tex|tld4|txq|suld|sust|sured|suq)": "textures and surfaces",
    r"cluster|^mapa|^getctarank": "thread block clusters",
    r"^call.* (__)?cuda": "dynamic parallelism",
    r"^(cp\.|mbarrier)": "asynchronous copies and barriers",
}


def simulate(plan: Plan, card: Card, seed: int, patience: float = 1) -> Outcome:
    outcome = Simulation(plan, card, seed, patience).run()
    if outcome.error is None and merged_accesses.may_hide_misalignment(plan):
        try:
            optimised = Simulation(plan, card, seed, patience, optimised=True).run()
        except CannotSimulateError as reason:
            outcome.notes.append(f"The alignment of vector accesses was only partly checked. {reason}")
        else:
            if misaligned := [each for each in optimised.findings if each.kind == "misaligned"]:
                outcome.findings, outcome.error = misaligned + outcome.findings, optimised.error
    return outcome


class Simulation:
    def __init__(self, plan: Plan, card: Card, seed: int, patience: float = 1, optimised: bool = False) -> None:
        _check_limits(plan, card)
        self.plan, self.card, self._advance = plan, card, core.advance()
        self.programs = [translate(launch.kernel, optimised) for launch in plan.launches]
        self.launcher = launching.Launcher(plan, self.programs, card, seed, patience)
        self._findings = Findings()
        self._printed: list[str] = []
        self._characters_left = MAX_OUTPUT_CHARACTERS

    def run(self) -> Outcome:
        m, memory, errors = self.launcher.machine, self.launcher.memory, []
        with progress.line() as show:
            for number, program in enumerate(self.programs):
                launch, symbols = self.plan.launches[number], program.symbols
                if refusal := _crash(launch) or self.card.refusal(launch, symbols.static_shared_bytes - symbols.scratch_bytes):
                    which = f"launch {number + 1}" if len(self.programs) > 1 else "the launch"
                    self._findings.add(Finding("invalid-launch", None, f"{which} never ran: {refusal.reason}."))
                    errors.append(refusal.error)
                    if refusal.error == HOST_CRASH:
                        break
                elif error := self._launch(Names(self.plan, number, program), show):
                    errors.append(error)
                    break
            else:
                for leak in leaks(memory.heap, self.plan, self.programs) if memory.heap else ():
                    self._findings.add(leak)
        if m.prints_dropped:
            self._findings.add(f"The output of {m.prints_dropped:,} more printf calls is not shown.")
        findings, output = self._findings.finish(), "".join(self._printed)[:MAX_OUTPUT_CHARACTERS]
        error = errors[0] if errors else None
        return Outcome(SIMULATOR, memory.arrays, memory.variables(), error, output, findings, list(self._findings.notes))

    def _launch(self, names: Names, show: progress.Listener) -> str | None:
        m = self.launcher.machine
        self.launcher.prepare(names.number, names.program)
        while m.status in (codes.RUNNING, codes.PAUSED, codes.PRINTING):
            self._advance(m.address)
            if m.status == codes.PRINTING:
                self._print(names)
            which = f"launch {names.number + 1:,} of {len(self.programs):,}, " * (len(self.programs) > 1)
            show(f"Simulating: {which}{m.finished:,} of {m.block_count:,} blocks done, {m.work:,} instructions")
        if m.status == codes.MET_UNSUPPORTED:
            op = names.op(m.stopped_pc)
            feature = next((f" ({name})" for pattern, name in _FEATURES.items() if re.search(pattern, op.name)), "")
            raise CannotSimulateError(f"The simulator does not support `{op.name}`{feature}, at {line_text(op.place)}.")
        if m.status == codes.OUT_OF_ROOM:
            raise CannotSimulateError(
                f"The launch passes the simulator's limits on synchronisation: {launching.MAX_NODES:,} fences "
                f"and partial warp syncs, or {launching.MAX_RESIDENT_BYTES >> 20:,} MiB for blocks that wait for each other."
            )
        for index in range(m.report_count):
            self._findings.add(Wording(names, m, m.reports[index]).text())
        return _ERRORS.get(m.status)

    def _print(self, names: Names) -> None:
        m = self.launcher.machine
        for lane in lanes_in(m.stopped_lanes):
            call = Printing(m, lane)
            self._printed.append(call.text)
            self._characters_left -= len(call.text)
            m.prints_left = m.prints_left - 1 if self._characters_left > 0 else 0
            if call.used_unset_value:
                thread, place = names.thread(m.warp.first_thread + lane), names.op(m.stopped_pc).place
                message = f"{thread} printed a value that was never set at {line_text(place)}."
                self._findings.add(Finding("uninitialized", place and place.line, message, thread=thread))


def _check_limits(plan: Plan, card: Card) -> None:
    if (size := sum(buffer.content.nbytes for buffer in plan.buffers)) > MAX_ARRAY_BYTES:
        raise CannotSimulateError(
            f"The arrays are too large to check: {size:,} bytes, and the simulator's limit is {MAX_ARRAY_BYTES:,}."
        )
    for launch in plan.launches:
        threads = launch.block_count * launch.threads_per_block
        if threads > MAX_THREADS and not card.refusal(launch, 0):
            raise CannotSimulateError(
                f"The launch is too large to check: {threads:,} threads, and the simulator's limit is {MAX_THREADS:,}."
            )


def _crash(launch: Launch) -> Refusal | None:
    for parameter, argument in zip(launch.kernel.parameters, launch.args, strict=True):
        if isinstance(argument, ReadThrough) and not argument.pointer.buffer.is_pinned:
            return Refusal(
                HOST_CRASH,
                f"the argument table's entry for `{parameter.name}` points into device memory. The driver "
                "reads it on the host, which kills the host program with a segmentation fault",
            )
    return None
