"""The calls of host code that has no memory of its own, kept for any device to be given."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from cuda_pitfalls.compiler.module import Entry
from cuda_pitfalls.device import engines, targeting
from cuda_pitfalls.device.device import Device
from cuda_pitfalls.simulator.device_memory import pointer_value
from cuda_pitfalls.support.errors import CannotSimulateError, UsageError
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import Options, Outcome
from cuda_pitfalls.work.plan import (
    MAX_BUFFERS,
    Array,
    Buffer,
    Exposure,
    Launch,
    Plan,
    Pointer,
    Symbol,
)

MAX_LAUNCHES = 20_000


class Assignment(NamedTuple):
    symbol: Symbol
    content: Array


Line: TypeAlias = Buffer | Assignment | Exposure | Launch


class Script:
    """Nothing is compiled for a card, or run, until a call needs an answer."""

    def __init__(self, options: Options) -> None:
        self._options, self._log = options, list[Line]()
        self._buffers: dict[Buffer, int] = {}  # and their numbers
        self._lent: set[Buffer] = set()
        self._launch_count = 0
        self._live: Device | None = None
        self._given = 0  # the live device has had the log's first so many
        self._unasked: set[Launch] = set()  # refused launches
        self._handled: set[Launch] = set()  # those that the host asked about, and so are no fault
        self._has_failed = False

    @property
    def log(self) -> list[Line]:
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
        if len(self._buffers) == MAX_BUFFERS:
            raise UsageError(f"Host code may allocate at most {MAX_BUFFERS:,} arrays.")
        self._buffers[buffer] = len(self._buffers)
        self._log.append(buffer)

    def address_of(self, pointer: Pointer) -> int:
        """For a struct or a table to hold."""
        (plan := Plan()).numbers, buffer = self._buffers, pointer.buffer
        if buffer not in self._lent:
            self._lent.add(buffer)
            self._log.append(Exposure(buffer, pointer_value(plan, Pointer(buffer)), range(0)))
        return pointer_value(plan, pointer)

    def widen(self, buffer: Buffer, within: Pointer) -> None:
        """From the start, that allocation has been a part of this new one."""

        def moved(line: Line) -> Line:
            if not isinstance(line, Launch) or line in self._handled:
                return within.buffer if line is buffer else line
            args = (
                each._replace(buffer=within.buffer, offset=each.offset + within.offset)
                if not isinstance(each, bytes) and each.buffer is buffer
                else each
                for each in line.args
            )
            return replace(line, args=tuple(args))

        if buffer in self._lent:
            raise UsageError(
                "An earlier struct or table points into a smaller view of this array. Copy the"
                " whole array with to_device, and add to that pointer."
            )
        self._buffers[within.buffer] = self._buffers.pop(buffer)
        self._log = list(map(moved, self._log))
        self._live, self._given = None, 0
        self._unasked.clear()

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
        """It waits for no kernel."""
        error = self._caught_up().last_errors.pop(0, None)
        self._handled |= self._unasked
        self._launch_count -= len(self._unasked)
        self._unasked.clear()
        return error

    def synchronize(self) -> str | None:
        """The simulator goes on from the last wait. A GPU is asked only to name an error."""
        device, options = self._caught_up(), engines.settled(self._options)
        try:
            error = device.answer(device.synchronize)
        except CannotSimulateError:
            self._live, self._given = None, 0  # it stopped halfway
            if options.on == "simulator":
                raise
        else:
            if not error or self._has_failed or options.on == "simulator":
                return error
        device = self._caught_up()
        device.context.lasting_error = self.replay(options)[1].lasting_error
        self._has_failed = bool(device.context.lasting_error)
        return device.answer(device.context.check)

    def resident_blocks(self, threads: int, shared_bytes: int, kernel: Entry | None) -> int:
        if kernel is None:
            return self.card.resident_blocks(threads, shared_bytes)
        kernels = Device(replace(self._options, card=self.card)).kernels
        return kernels.resident_blocks(
            targeting.kernel_for(self.card, kernel), threads, shared_bytes
        )

    def replay(self, options: Options) -> tuple[Plan, Outcome]:
        """The whole log, on fresh memory. `options` must be settled."""
        device = Device(options)
        for line in self.log:
            _give(device, line)
        device.context.run(device.context.order.everything())
        return device.context.plan, engines.execute(device.context.plan, options)

    def _caught_up(self) -> Device:
        self._live = device = self._live or Device(replace(self._options, card=self.card))
        for line in self._log[self._given :]:
            is_handled = isinstance(line, Launch) and line in self._handled
            if not is_handled and _give(device, line) and isinstance(line, Launch):
                self._unasked.add(line)
            self._given += 1
        return device


def _give(device: Device, line: Line) -> str | None:
    """Returns the error of a refused launch."""
    plan, card = device.context.plan, device.context.card
    match line:
        case Buffer():
            plan.add_buffer(line)
        case Assignment(symbol, content):
            plan.add_variable(targeting.symbol_for(card, symbol, content), content)
        case Exposure():
            plan.add(line)
        case Launch():
            kernel = targeting.kernel_for(card, line.kernel)
            launch = line if kernel is line.kernel else replace(line, kernel=kernel)
            return device.answer(lambda: device.kernels.launch(launch))
    return None
