"""Runs a plan on the simulator."""

import re
from dataclasses import replace

from cuda_pitfalls.simulator import launching, merged_accesses, schedules
from cuda_pitfalls.simulator.findings import Findings, at_place, leaks
from cuda_pitfalls.simulator.machine import core
from cuda_pitfalls.simulator.naming import Names
from cuda_pitfalls.simulator.printing import Printing, lanes_in
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.ops import Op, line_text
from cuda_pitfalls.simulator.translate.program import Translation, translate
from cuda_pitfalls.simulator.wording import Wording
from cuda_pitfalls.support import effort, progress
from cuda_pitfalls.support.errors import CannotSimulateError
from cuda_pitfalls.work.card import Card, Refusal
from cuda_pitfalls.work.findings import Finding
from cuda_pitfalls.work.outcome import (
    HOST_CRASH,
    MAX_OUTPUT_CHARACTERS,
    NEVER_ENDED,
    SIMULATOR,
    Options,
    Outcome,
)
from cuda_pitfalls.work.plan import Launch, Plan, Pointer, ReadThrough

MAX_THREADS = 2**26
MAX_ARRAY_BYTES = 2**30

_ERRORS = {
    codes.ILLEGAL_ADDRESS: "cudaErrorIllegalAddress",
    codes.MISALIGNED_ADDRESS: "cudaErrorMisalignedAddress",
    codes.INVALID_ADDRESS_SPACE: "cudaErrorInvalidAddressSpace",
    codes.ASSERTED: "cudaErrorAssert",
    codes.TRAPPED: "cudaErrorLaunchFailure",
    codes.DEADLOCKED: NEVER_ENDED,
    codes.TIMED_OUT: NEVER_ENDED,
}
_UNSEEN_IN_DEBUG_CODE = (
    codes.MISALIGNED,
    codes.STALE_CACHE,
    codes.PAST_CUDA_STACK,
    codes.NEAR_CUDA_STACK,
)
_FEATURES = {
    r"^(wmma|mma|wgmma|ldmatrix|stmatrix|movmatrix)": "tensor cores",
    r"^(tex|tld4|txq|suld|sust|sured|suq)": "textures and surfaces",
    r"cluster|^mapa|^getctarank": "thread block clusters",
    r"^call.* (__)?cuda": "dynamic parallelism",
    r"^(cp\.|mbarrier)": "asynchronous copies and barriers",
}


def simulate(plan: Plan, options: Options) -> Outcome:
    first = Simulation(plan, options)
    outcome = first.run()
    if outcome.lasting_error is None:
        _check_optimised(first, outcome)
    for schedule, when in schedules.worth_trying(plan, first.programs):
        if not (outcome.findings or outcome.lasting_error):
            _try_schedule(first, outcome, schedule, when)
    return outcome


def _check_optimised(first: "Simulation", outcome: Outcome) -> None:
    """Add the faults that lie only in the code that a GPU runs."""
    plan, subjects = first.plan, []
    if merged_accesses.are_split(plan):
        subjects.append("The alignment of vector accesses was only partly checked.")
    if any(program.recurses for program in first.programs):
        subjects.append("The recursion may not fit CUDA's stack, which was not checked.")
    if not outcome.findings and any(map(_may_break_restrict, plan.launches)):
        subjects.append("It was not checked whether a __restrict__ pointer reads stale values.")
    if not subjects:
        return
    try:
        second = Simulation(plan, first.options, optimised=True)
        error = second.run().lasting_error
    except CannotSimulateError as reason:
        outcome.notes += (f"{subject} {reason}" for subject in subjects)
        return
    known = {(each.kind, each.line) for each in outcome.findings}
    if findings := [
        each for each in second.unseen_in_debug_code.finish() if (each.kind, each.line) not in known
    ]:
        outcome.findings[:0], outcome.lasting_error = _without_addresses(findings), error
    else:
        outcome.notes += second.unseen_in_debug_code.notes


def _may_break_restrict(launch: Launch) -> bool:
    """Only the optimiser turns reads through a `const __restrict__` pointer into `__ldg`."""
    buffers = [each.buffer for each in launch.args if isinstance(each, Pointer)]
    texts = launch.kernel.module.source.texts
    return len(set(buffers)) < len(buffers) and any("__restrict" in text for text in texts)


def _try_schedule(first: "Simulation", outcome: Outcome, schedule: int, when: str) -> None:
    again = Simulation(first.plan, first.options)
    again.launcher.machine.schedule = schedule
    try:
        other = again.run()
    except CannotSimulateError as reason:
        outcome.notes.append(f"It was not checked what happens {when}. {reason}")
        return
    outcome.work += other.work
    outcome.findings += (
        replace(each, message=f"{each.message} This happens {when}.")
        for each in _without_addresses(other.findings)
    )


def _without_addresses(findings: list[Finding]) -> list[Finding]:
    """The views replay the first run, in which those of another mean nothing."""
    return [replace(each, address=None) for each in findings]


class Simulation:
    def __init__(self, plan: Plan, options: Options, optimised: bool = False) -> None:
        self.plan, self.options, self._card = plan, options, options.card or Card()
        _check_limits(plan, self._card)
        effort.spend(size=sum(buffer.content.nbytes for buffer in plan.buffers))
        self._advance = core.advance()
        self.programs = [
            translate(launch.kernel, True, self._card.architecture)
            if optimised
            else translate(launch.kernel, False)
            for launch in plan.launches
        ]
        _check_variables(self.programs)
        self.launcher = launching.Launcher(plan, self.programs, self._card, options)
        self._findings, self.unseen_in_debug_code = Findings(), Findings()
        self._printed = bytearray()

    def run(self) -> Outcome:
        m, memory = self.launcher.machine, self.launcher.memory
        outcome = Outcome(SIMULATOR, memory.arrays, {}, was_checked=True)
        with progress.line() as show:
            for number, program in enumerate(self.programs):
                if not (refusal := self._refusal(number)):
                    outcome.lasting_error = self._launch(Names(self.plan, number, program), show)
                elif refusal.error == HOST_CRASH:
                    outcome.lasting_error = refusal.error
                else:
                    outcome.refusals[number] = refusal.error
                if outcome.lasting_error:
                    break
        if memory.heap and not outcome.lasting_error:
            for leak in leaks(memory.heap, self.plan, self.programs):
                self._findings.add(leak)
        if m.prints_dropped:
            self._findings.add(
                f"The output of {m.prints_dropped:,} more printf calls is not shown."
            )
        outcome.findings, outcome.notes = self._findings.finish(), list(self._findings.notes)
        outcome.output = self._printed.decode(errors="replace")
        outcome.variables = memory.variables()
        outcome.work = m.work
        outcome.writers = self.launcher.last_writers if self.options.keeps_writers else None
        return outcome

    def _refusal(self, number: int) -> Refusal | None:
        launch, symbols = self.plan.launches[number], self.programs[number].symbols
        for name, mismatch in launch.mismatches:
            self._findings.add(Finding("invalid-launch", None, mismatch, variable=name))
        refusal = _crash(launch) or self._card.refusal(launch, symbols.declared_shared_bytes)
        if refusal:
            which = f"launch {number + 1}" if len(self.programs) > 1 else "the launch"
            self._findings.add(
                Finding("invalid-launch", None, f"{which} never ran: {refusal.reason}.")
            )
        return refusal

    def _launch(self, names: Names, show: progress.Listener) -> str | None:
        m = self.launcher.machine
        self.launcher.prepare(names.number, names.program)
        effort.spend(launches=1)
        while m.status in (codes.RUNNING, codes.PAUSED, codes.PRINTING):
            work, finished = m.work, m.finished
            self._advance(m.address)
            effort.spend(m.work - work, m.finished - finished)
            if m.status == codes.PRINTING:
                self._print(names)
            done = f"{m.finished:,} of {m.block_count:,} blocks done, {m.work:,} instructions"
            if len(self.programs) > 1:
                done = f"launch {names.number + 1:,} of {len(self.programs):,}, {done}"
            show(f"Simulating: {done}")
        if m.status == codes.MET_UNSUPPORTED:
            raise _unsupported(names.op(m.stopped_pc))
        if m.status == codes.OUT_OF_ROOM:
            raise CannotSimulateError(
                "The launch passes the simulator's limits on synchronisation:"
                f" {launching.MAX_NODES:,} fences and partial warp syncs, or"
                f" {launching.MAX_RESIDENT_BYTES >> 20:,} MiB for blocks that wait for each other."
            )
        reports = (m.reports[index] for index in range(m.report_count))
        for report in sorted(reports, key=lambda each: (-each.rank, each.pc)):
            self._findings.add(text := Wording(names, m, report).text())
            if report.kind in _UNSEEN_IN_DEBUG_CODE:
                self.unseen_in_debug_code.add(text)
        return _ERRORS.get(m.status)

    def _print(self, names: Names) -> None:
        m = self.launcher.machine
        for lane in lanes_in(m.stopped_lanes):
            call = Printing(m, lane)
            if m.prints_left and len(self._printed) + len(call.output) <= MAX_OUTPUT_CHARACTERS:
                self._printed += call.output
                m.prints_left -= 1
            else:
                m.prints_left, m.prints_dropped = 0, m.prints_dropped + 1
            if call.used_unset_value:
                thread = names.thread(m.warp.first_thread + lane)
                place = names.op(m.stopped_pc).place
                message = f"{thread} printed a value that was never set at {line_text(place)}."
                self._findings.add(at_place("uninitialized", place, message, thread=thread))


def _unsupported(op: Op) -> CannotSimulateError:
    features = (f" ({name})" for pattern, name in _FEATURES.items() if re.search(pattern, op.name))
    what = f"`{op.name}`{next(features, '')}"
    return CannotSimulateError(f"The simulator does not support {what}, at {line_text(op.place)}.")


def _check_limits(plan: Plan, card: Card) -> None:
    if (size := sum(buffer.content.nbytes for buffer in plan.buffers)) > MAX_ARRAY_BYTES:
        raise CannotSimulateError(
            f"The arrays are too large to check: {size:,} bytes, and the simulator's limit is"
            f" {MAX_ARRAY_BYTES:,}."
        )
    for launch in plan.launches:
        threads = launch.block_count * launch.threads_per_block
        if threads > MAX_THREADS and not card.refusal(launch, 0):
            raise CannotSimulateError(
                f"The launch is too large to check: {threads:,} threads, and the simulator's limit"
                f" is {MAX_THREADS:,}."
            )


def _check_variables(programs: list[Translation]) -> None:
    sizes = {
        (program.kernel.module, variable.name): variable.size
        for program in programs
        for variable in program.symbols.variables.values()
    }
    if (size := sum(sizes.values())) > MAX_ARRAY_BYTES:
        raise CannotSimulateError(
            f"The __device__ variables are too large to check: {size:,} bytes, and the simulator's"
            f" limit is {MAX_ARRAY_BYTES:,}."
        )


def _crash(launch: Launch) -> Refusal | None:
    for parameter, argument in launch.passed:
        if isinstance(argument, ReadThrough) and not argument.buffer.is_pinned:
            return Refusal(
                HOST_CRASH,
                f"the argument table's entry for `{parameter.name}` points into device memory. The"
                " driver reads it on the host, which kills the host program with a segmentation"
                " fault",
            )
    return None
