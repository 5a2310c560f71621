"""The device takes calls one at a time, answers as CUDA would, and keeps them in a log."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from cuda_pitfalls.compiler.module import Entry
from cuda_pitfalls.device import engines, refusals, targeting
from cuda_pitfalls.simulator.simulator import Simulator
from cuda_pitfalls.support.errors import CannotSimulateError, UsageError
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import Options, Outcome
from cuda_pitfalls.work.plan import Array, Buffer, Launch, Plan, Symbol

MAX_LAUNCHES = 20_000
MAX_ARRAYS = 4_000


class Assignment(NamedTuple):
    symbol: Symbol
    content: Array


Operation: TypeAlias = Buffer | Assignment | Launch


class Device:
    """Work is late: nothing is compiled for a card, or run, until a call needs an answer."""

    def __init__(self, options: Options, log: Iterable[Operation] = ()) -> None:
        self._options, self._log = options, list(log)
        self._buffers: set[Buffer] = set()
        self._launch_count = 0
        self._plan, self._planned = Plan(), 0  # the log's first so many, as the card takes them
        self._simulator: Simulator | None = None
        self._unasked: dict[Launch, str] = {}  # refused launches, and their errors
        self._handled: set[Launch] = set()  # those that the host asked about, and so are no fault
        self._lasting_error: str | None = None

    @property
    def log(self) -> list[Operation]:
        return [
            each for each in self._log if not (isinstance(each, Launch) and each in self._handled)
        ]

    @property
    def card(self) -> Card:
        if self._options.card is None:
            self._options = engines.settled(self._options)
        return self._options.card or Card()

    def holds(self, buffer: Buffer) -> bool:
        return buffer in self._buffers

    def allocate(self, buffer: Buffer) -> None:
        if len(self._buffers) == MAX_ARRAYS:
            raise UsageError(f"Host code may allocate at most {MAX_ARRAYS:,} arrays.")
        self._buffers.add(buffer)
        self._log.append(buffer)

    def assign(self, symbol: Symbol, content: Array) -> None:
        if self._launch_count:
            raise UsageError("Variables must be set before the first launch.")
        self._log.append(Assignment(symbol, content))

    def launch(self, launch: Launch) -> None:
        if self._launch_count == MAX_LAUNCHES:
            raise UsageError(f"Host code may launch at most {MAX_LAUNCHES:,} kernels.")
        self._launch_count += 1
        self._log.append(launch)

    def get_last_error(self) -> str | None:
        """It waits for no kernel. A refusal is cleared by asking, and a kernel's error never."""
        if self._lasting_error:
            return self._lasting_error
        self._catch_up()
        error = next(reversed(self._unasked.values()), None)
        self._handled.update(self._unasked)
        self._launch_count -= len(self._unasked)
        self._unasked.clear()
        return error

    def synchronize(self) -> str | None:
        """The simulator goes on from the last wait. A GPU is asked only to name an error."""
        if self._lasting_error:
            return self._lasting_error
        self._catch_up()
        options = engines.settled(self._options)
        self._simulator = self._simulator or Simulator(self._plan, options)
        try:
            error = self._simulator.lasting_error()
            needs_gpu = error and options.on != "simulator"
        except CannotSimulateError:
            self._simulator = None  # it stopped halfway
            if not (needs_gpu := options.on != "simulator"):
                raise
        self._lasting_error = self.replay(options)[1].lasting_error if needs_gpu else error
        return self._lasting_error

    def resident_blocks(self, threads: int, shared_bytes: int, kernel: Entry | None) -> int:
        if kernel is None:
            return self.card.resident_blocks(threads, shared_bytes)
        kernel = targeting.kernel_for(self.card, kernel)
        shared_bytes += refusals.own_shared_bytes(kernel)
        registers = kernel.registers(self.card.architecture)
        return self.card.resident_blocks(threads, shared_bytes, registers)

    def replay(self, options: Options) -> tuple[Plan, Outcome]:
        """The whole log, on fresh memory. `options` must be settled."""
        fresh = Device(options, self.log)
        fresh._catch_up()
        return fresh._plan, engines.execute(fresh._plan, options)

    def _catch_up(self) -> None:
        plan, card = self._plan, self.card
        for operation in self._log[self._planned :]:
            match operation:
                case Buffer():
                    plan.add_buffer(operation)
                case Assignment(symbol, content):
                    plan.add_variable(targeting.symbol_for(card, symbol, content), content)
                case Launch():
                    kernel = targeting.kernel_for(card, operation.kernel)
                    is_same = kernel is operation.kernel
                    launch = operation if is_same else replace(operation, kernel=kernel)
                    plan.add_launch(launch, refusal := refusals.of(launch, card))
                    if refusal and not refusal.kills_host:
                        self._unasked[operation] = refusal.error
            self._planned += 1
