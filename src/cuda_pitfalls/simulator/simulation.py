"""One run of a plan, on one build of its kernels and one schedule."""

import re

from cuda_pitfalls.simulator import launching
from cuda_pitfalls.simulator.device_memory import MAX_ARRAY_BYTES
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
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.findings import Finding
from cuda_pitfalls.work.outcome import (
    MAX_OUTPUT_CHARACTERS,
    NEVER_ENDED,
    SIMULATOR,
    Options,
    Outcome,
)
from cuda_pitfalls.work.plan import Launch, Plan

MAX_THREADS = 2**26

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


class Simulation:
    def __init__(self, plan: Plan, options: Options, optimised: bool = False) -> None:
        self.plan, self._options, self._card = plan, options, options.card or Card()
        self._is_optimised, self._advance = optimised, core.advance()
        self.programs: list[Translation] = []  # for each launch so far
        self.launcher = launching.Launcher(plan, self._card, options)
        self._findings, self.unseen_in_debug_code = Findings(), Findings()
        self.has_overflowed = False  # the simulator's own stack
        self._printed = bytearray()
        self._refusals: dict[int, str] = {}
        self._lasting_error: str | None = None

    def catch_up(self) -> str | None:
        """Run what the plan has gained since the last call. Gives the error that ended it."""
        if self._lasting_error:
            return self._lasting_error
        numbers = range(len(self.programs), len(self.plan.launches))
        _check_limits(self.plan, numbers)
        programs = {number: self._translated(self.plan.launches[number]) for number in numbers}
        self.programs += programs.values()
        self.launcher.make_room(programs)
        with progress.line() as show:
            for number, program in programs.items():
                self._lasting_error = self._take(Names(self.plan, number, program), show)
                if self._lasting_error:
                    break
        return self._lasting_error

    def run(self) -> Outcome:
        """To the end of the plan, which must grow no more."""
        error, m, memory = self.catch_up(), self.launcher.machine, self.launcher.memory
        if memory.heap and not error:
            for leak in leaks(memory.heap, self.plan, self.programs):
                self._findings.add(leak)
        if m.prints_dropped:
            self._findings.add(
                f"The output of {m.prints_dropped:,} more printf calls is not shown."
            )
        return Outcome(
            SIMULATOR,
            memory.arrays(),
            memory.variables(),
            self._printed.decode(errors="replace"),
            self._findings.finish(),
            list(self._findings.notes),
            was_checked=True,
            work=m.work,
            refusals=self._refusals,
            lasting_error=error,
            writers=self.launcher.last_writers if self._options.keeps_writers else None,
        )

    def _translated(self, launch: Launch) -> Translation:
        if self._is_optimised:
            return translate(launch.kernel, True, self._card.architecture)
        return translate(launch.kernel, False)

    def _take(self, names: Names, show: progress.Listener) -> str | None:
        for name, mismatch in names.launch.mismatches:
            self._findings.add(Finding("invalid-launch", None, mismatch, variable=name))
        if not (refusal := self.plan.refusals.get(names.number)):
            return self._launch(names, show)
        which = f"launch {names.number + 1}" if len(self.programs) > 1 else "the launch"
        self._findings.add(Finding("invalid-launch", None, f"{which} never ran: {refusal.reason}."))
        if refusal.kills_host:
            return refusal.error
        self._refusals[names.number] = refusal.error
        return None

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
            self.has_overflowed |= report.kind == codes.STACK_OVERFLOW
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


def _check_limits(plan: Plan, numbers: range) -> None:
    if plan.array_bytes > MAX_ARRAY_BYTES:
        raise CannotSimulateError(
            f"The arrays are too large to check: {plan.array_bytes:,} bytes, and the simulator's"
            f" limit is {MAX_ARRAY_BYTES:,}."
        )
    for number in numbers:
        threads = plan.launches[number].block_count * plan.launches[number].threads_per_block
        if threads > MAX_THREADS and number not in plan.refusals:
            raise CannotSimulateError(
                f"The launch is too large to check: {threads:,} threads, and the simulator's limit"
                f" is {MAX_THREADS:,}."
            )
