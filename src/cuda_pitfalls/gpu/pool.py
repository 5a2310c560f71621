"""The GPU of this process: a worker in use, a spare once one has been lost, and none when idle."""

import atexit
import functools
import importlib.util
import signal
import threading

import numpy as np

from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.errors import NoGpuError
from cuda_pitfalls.gpu import driver
from cuda_pitfalls.gpu.messages import Job, Place, Slice, Step
from cuda_pitfalls.gpu.process import Worker
from cuda_pitfalls.plan import Argument, Plan, ReadThrough
from cuda_pitfalls.results import MAX_OUTPUT_CHARACTERS, Options, Outcome

TIME_LIMIT_SECONDS = 10.0
IDLE_SECONDS = 120.0


class Gpu:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.workers: list[Worker] = []  # the first is the one in use
        self._idle_timer: threading.Timer | None = None
        atexit.register(self.release)
        self.card, self.architecture, self.driver = self._ready_worker().hello()
        self._release_when_idle()

    def run(self, plan: Plan, options: Options) -> Outcome:
        modules = list(
            dict.fromkeys(
                [
                    *(each.kernel.module for each in plan.launches),
                    *(module for module, _ in plan.variables),
                ]
            )
        )
        job = self._job(plan, modules, options.is_timed)
        with self._lock:
            worker, is_spent = self._ready_worker(), True
            try:
                outcome, is_fatal = self._carry_out(
                    worker, job, plan, modules, TIME_LIMIT_SECONDS * options.patience
                )
                # Nothing else gives a process a fresh heap.
                is_spent = is_fatal or any(module.uses_heap for module in modules)
                return outcome
            finally:
                if is_spent:
                    self._discard(worker)
                    self.workers += [Worker() for _ in range(2 - len(self.workers))]
                self._release_when_idle()

    def release(self) -> None:
        """Give the card's memory back. The next run starts a new worker."""
        with self._lock:
            while self.workers:
                self.workers.pop().kill().wait()

    def _carry_out(
        self, worker: Worker, job: Job, plan: Plan, modules: list[Module], seconds: float
    ) -> tuple[Outcome, bool]:
        lost = "The GPU's memory was lost with the error, so the arrays are as they were before."
        try:
            answer, arrays = worker.run(job, [buffer.content for buffer in plan.buffers], seconds)
        except TimeoutError:
            outcome = Outcome.unchanged(self.card.name, plan, "cudaErrorLaunchTimeout")
            outcome.notes.append(
                f"The GPU was stopped after {seconds:g} s. If the kernel does end, raise"
                " `patience`."
            )
            return outcome, True
        except (EOFError, OSError):
            status = worker.exit_status()
            outcome = Outcome.unchanged(
                self.card.name,
                plan,
                signal.Signals(-status).name if status < 0 else "cudaErrorUnknown",
            )
            outcome.notes.append("The process that made the launch died. This one is unharmed.")
            return outcome, True
        if answer.trouble:
            raise NoGpuError(f"the GPU could not take the run ({answer.trouble})")
        if answer.lasting_error:
            outcome = Outcome.unchanged(self.card.name, plan, answer.lasting_error)
            outcome.notes.append(lost)
        else:
            variables = {
                (module, name): (
                    np.frombuffer(answer.variables[modules.index(module), name], given.dtype)
                    .reshape(given.shape)
                    .copy()
                )
                for (module, name), given in plan.variables.items()
            }
            outcome = Outcome(
                self.card.name, dict(zip(plan.buffers, arrays, strict=True)), variables
            )
        outcome.refusals, outcome.milliseconds = answer.refusals, answer.milliseconds
        outcome.output = worker.output()
        if len(outcome.output) > MAX_OUTPUT_CHARACTERS:
            outcome.output = outcome.output[:MAX_OUTPUT_CHARACTERS]
            outcome.notes.append(
                f"Only the first {MAX_OUTPUT_CHARACTERS:,} characters of the GPU's output are kept."
            )
        return outcome, answer.is_fatal

    def _job(self, plan: Plan, modules: list[Module], is_timed: bool) -> Job:
        offsets, arena_bytes = plan.layout
        numbers = {buffer: number for number, buffer in enumerate(plan.buffers)}

        def portable(argument: Argument) -> bytes | Place:
            if isinstance(argument, bytes):
                return argument
            buffer, offset = argument.pointer if isinstance(argument, ReadThrough) else argument
            return Place(numbers[buffer], offset, isinstance(argument, ReadThrough))

        steps = [
            Step(
                modules.index(each.kernel.module),
                each.kernel.module.cubin_symbol(self.architecture, each.kernel.symbol),
                each.grid,
                each.block,
                each.shared_mem,
                each.cooperative,
                [portable(argument) for argument in each.args],
            )
            for each in plan.launches
        ]
        return Job(
            arena_bytes,
            [Slice(offsets[each], each.content.nbytes, each.is_pinned) for each in plan.buffers],
            [module.cubin(self.architecture) for module in modules],
            {
                (modules.index(module), name): array.tobytes()
                for (module, name), array in plan.variables.items()
            },
            steps,
            any(module.has_variables for module in modules),
            is_timed,
        )

    def _ready_worker(self) -> Worker:
        for worker in [each for each in self.workers if not each.is_alive]:
            self._discard(worker)
        self.workers = self.workers or [Worker()]
        try:
            self.workers[0].hello()
        except NoGpuError:
            self._discard(self.workers[0])
            raise
        return self.workers[0]

    def _discard(self, worker: Worker) -> None:
        self.workers.remove(worker)
        threading.Thread(target=worker.kill().wait, daemon=True).start()

    def _release_when_idle(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = threading.Timer(IDLE_SECONDS, self.release)
        self._idle_timer.daemon = True
        self._idle_timer.start()


@functools.cache
def _gpu_or_reason() -> Gpu | str:
    try:
        driver.library()
        if importlib.util.find_spec("cupy") is None:
            return "CuPy is not installed"
        return Gpu()
    except NoGpuError as reason:
        return str(reason)


def find_gpu() -> Gpu:
    """Raises NoGpuError, whose text is the reason, if there is none."""
    if isinstance(found := _gpu_or_reason(), str):
        raise NoGpuError(found)
    return found
