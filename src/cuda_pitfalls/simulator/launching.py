"""Sets a machine up for one launch of a plan."""

from collections.abc import Mapping, Sequence

import numpy as np

from cuda_pitfalls.simulator import pages
from cuda_pitfalls.simulator.checks import conflicts
from cuda_pitfalls.simulator.device_memory import MAX_ARRAY_BYTES, DeviceMemory, pointer_value
from cuda_pitfalls.simulator.native.pointers import I64, U8
from cuda_pitfalls.simulator.set_up import SetUp, add_slots, words_of
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import (
    Access,
    Flag,
    Machine,
    Node,
    Origin,
    Report,
    Trace,
    Witnesses,
)
from cuda_pitfalls.simulator.storage import Storage
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.support.rounding import round_up
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import NO_WRITER, UNKNOWN_WRITER, Options
from cuda_pitfalls.work.plan import Array, Buffer, Launch, Plan, Pointer, ReadThrough

BUDGET = 1_000_000_000  # instructions, weighted by their cost, with no thread finishing
MAX_PRINTS = 4096
MAX_NODES = 2**22
_KEPT_SET_UPS = 16
_LAST_MOMENT = 2**61  # of a launch's start, so that its stamps do not overflow
_MAX_FLAGS = 2**22
_SPARE_WITNESS_BYTES = 64 * 2**20
_TABLES = Storage()
_CONFLICTS, _RIVALS = U8(_TABLES.copy_of(conflicts.TABLE)), I64(_TABLES.copy_of(conflicts.RIVALS))
_READING_RIVALS = I64(_TABLES.copy_of(conflicts.READING_RIVALS))


class Launcher:
    def __init__(self, plan: Plan, card: Card, options: Options, optimised: bool) -> None:
        self._plan, self._card = plan, card
        self._storage, self._per_launch = Storage(), Storage()
        self._floors: list[int] = []  # per launch: its first stamp
        self.memory = DeviceMemory(plan, optimised)
        self.machine = m = self._storage.records(Machine)
        m.seed = m.random = options.seed & (1 << 62) - 1
        m.keeps_leftovers = options.has_pool
        m.budget = int(BUDGET * options.patience)
        m.prints_left = MAX_PRINTS
        if options.hold:
            m.hold_time, m.hold_thread, m.hold_lanes, m.hold_until = options.hold
        pages.let_allocate(m)
        m.multiprocessors = card.multiprocessors
        m.conflicts, m.rivals = _CONFLICTS, _RIVALS
        m.reports = self._storage.records(Report, codes.MAX_REPORTS + 1)
        m.origins = self._storage.records(Origin, codes.MAX_ORIGINS)
        m.accesses = self._storage.records(Access, codes.ROWS_REMEMBERED)
        m.trace = self._storage.records(Trace)
        self._marked = 0
        self._most_threads = self._most_ops = 1
        self._words, self._set_ups = words_of(m), dict[object, SetUp]()

    def look_only_for_overwritten_reads(self) -> None:
        """No other race can part a warp."""
        self.machine.rivals = _READING_RIVALS

    def make_room(self, buffers: Sequence[Buffer], programs: Mapping[int, Translation]) -> None:
        """For these arrays, and these launches, by their numbers."""
        m, plan = self.machine, self._plan
        self.memory.extend(buffers, programs)
        for number, program in programs.items():
            launch = plan.launches[number]
            threads = 1 if number in plan.refusals else launch.block_count * launch.thread_span
            self._most_threads = max(self._most_threads, threads)
            self._most_ops = max(self._most_ops, len(program.code.ops))
        # Stamps only widen and rise, so that a launch need not wipe the last one's.
        tick = 1 << self._most_ops.bit_length() + self._most_threads.bit_length()
        if tick != m.tick:
            m.thread_shift, m.tick = self._most_ops.bit_length(), tick
            m.moment = round_up(m.moment, tick)

    def prepare(self, number: int, program: Translation, keeps_footprint: bool) -> None:
        m, launch = self.machine, self._plan.launches[number]
        key = program, launch.grid, launch.block, launch.shared_mem, launch.cooperative
        if key in self._set_ups:
            self._set_up = self._set_ups[key]
            self._set_up.scratch.wipe()
        else:
            self._set_up = SetUp(launch, program, self._card, bool(m.births.address))
            if self._set_up.is_small:
                self._set_ups = dict([*self._set_ups.items(), (key, self._set_up)][-_KEPT_SET_UPS:])
        self._set_up.install(self._words)
        self._set_up.pass_arguments(self._arguments(launch))
        self.memory.install(m, launch.kernel.module)
        self.memory.spare_reads(number, program)
        if keeps_footprint:
            self.memory.provide_marks()
            self._marked = self._marked or self._storage.take(16 * codes.MAX_REGIONS)
        if m.moment > _LAST_MOMENT:
            self.memory.forget_history()
            m.moment = m.witness_count = m.spare_witnesses = 0
        m.marked, m.cuda_stack_bytes = (
            I64(self._marked * keeps_footprint),
            launch.allowance.stack_bytes,
        )
        m.launch, m.floor = number, m.moment + m.tick
        m.moment = floor = m.floor
        self._floors += [floor] * (number + 1 - len(self._floors))  # some may have been refused
        self._per_launch = Storage()
        self._reserve_checks(launch, program)

    def add_slots(self) -> None:
        """For the blocks that are about to start."""
        add_slots(self.machine, self.machine.admissions, self._per_launch)

    @property
    def table(self) -> bytes:
        """The shape and the arguments of the launch in hand."""
        return self._set_up.table.tobytes()

    def last_writers(self, buffer: Buffer, offsets: Array) -> Array:
        m, stamps = self.machine, self.memory.last_writes(self.machine, buffer, offsets)
        launches = np.searchsorted(self._floors, stamps, side="right") - 1
        threads = (stamps & m.tick - 1) >> m.thread_shift
        unstamped = NO_WRITER if self.memory.stamps_every_write(buffer) else UNKNOWN_WRITER
        return np.where(stamps > 0, launches << 32 | threads, unstamped)

    def _arguments(self, launch: Launch) -> bytes:
        table = b""
        for parameter, argument in launch.passed:
            if isinstance(argument, Pointer):
                start = self._plan.host_addresses.get(argument.buffer)
                value = start + argument.offset if start else pointer_value(self._plan, argument)
                argument = value.to_bytes(8, "little")
            elif isinstance(argument, ReadThrough):
                argument = argument.found
            table = table.ljust(parameter.offset, b"\0") + argument
        return table

    def _reserve_checks(self, launch: Launch, program: Translation) -> None:
        m = self.machine
        lists_witnesses = self.memory.lists_witnesses or self._set_up.lists_witnesses
        if lists_witnesses and not m.witness_limit:
            witness_bytes = _SPARE_WITNESS_BYTES + 2 * min(self._plan.layout.size, MAX_ARRAY_BYTES)
            m.witness_limit = witness_bytes // Witnesses.stride
            m.witnesses = self._storage.records(Witnesses, m.witness_limit)
        if program.orders:
            storage = self._per_launch
            m.nodes, m.node_count, m.node_limit = storage.records(Node, MAX_NODES), 0, MAX_NODES
            m.newest_node, m.search_root = I64(storage.take(8 * launch.block_count)), 0
            flags = self.memory.flag_room + launch.block_count * max(launch.threads_per_block, 64)
            room = min(1 << (4 * flags).bit_length(), _MAX_FLAGS)
            m.flags, m.flag_mask, m.flag_count = storage.records(Flag, room), room - 1, 0
