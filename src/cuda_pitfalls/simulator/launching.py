"""Sets a machine up for one launch of a plan."""

import functools
import struct
from collections.abc import Mapping, Sequence

import numpy as np

from cuda_pitfalls.simulator import regions
from cuda_pitfalls.simulator.block_memory import BlockMemory
from cuda_pitfalls.simulator.checks import conflicts
from cuda_pitfalls.simulator.device_memory import WORKSPACE, DeviceMemory, pointer_value
from cuda_pitfalls.simulator.native.pointers import I64, U8
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import (
    Access,
    Flag,
    Machine,
    Node,
    Origin,
    Region,
    Report,
    Row,
    Trace,
    Witnesses,
)
from cuda_pitfalls.simulator.storage import Storage, address_in, zeroed
from cuda_pitfalls.simulator.translate import special
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.symbols import address_of
from cuda_pitfalls.support.errors import CannotSimulateError
from cuda_pitfalls.support.rounding import round_up
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import NO_WRITER, UNKNOWN_WRITER, Options
from cuda_pitfalls.work.plan import Array, Buffer, Launch, Plan, Pointer, ReadThrough

BUDGET = 1_000_000_000  # instructions, weighted by their cost, with no thread finishing
MAX_PRINTS = 4096
MAX_RESIDENT_BYTES = 2**30
MAX_NODES = 2**22
_MAX_FLAGS = 2**22
_SPARE_WITNESS_BYTES = 64 * 2**20

_block_memory = functools.lru_cache(maxsize=64)(BlockMemory)


class Launcher:
    def __init__(self, plan: Plan, card: Card, options: Options, optimised: bool) -> None:
        self._plan, self._card = plan, card
        self._storage, self._per_launch = Storage(), Storage()
        self._floors = [(0, 1)]  # per launch made: its first stamp, and its `thread_span`
        self.memory = DeviceMemory(plan, optimised)
        self.machine = m = self._storage.records(Machine)
        m.seed = m.random = options.seed & (1 << 62) - 1
        m.budget = int(BUDGET * options.patience)
        m.prints_left = MAX_PRINTS
        m.multiprocessors = card.multiprocessors
        m.conflicts = U8(self._storage.copy_of(conflicts.TABLE))
        m.reports = self._storage.records(Report, codes.MAX_REPORTS + 1)
        m.origins = self._storage.records(Origin, codes.MAX_ORIGINS)
        m.access, m.trace = self._storage.records(Access), self._storage.records(Trace)
        self._marked = self._storage.take(16 * codes.MAX_REGIONS)
        self._most_threads = self._most_ops = 1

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
        m.thread_shift = self._most_ops.bit_length()
        m.tick = 1 << m.thread_shift + self._most_threads.bit_length()
        m.moment = round_up(m.moment, m.tick)

    def prepare(self, number: int, program: Translation, keeps_footprint: bool) -> None:
        m, launch = self.machine, self._plan.launches[number]
        m.marked, m.marked_count = I64(self._marked if keeps_footprint else 0), 0
        m.cuda_stack_bytes, m.origin_count = launch.allowance.stack_bytes, 0
        self._per_launch = storage = Storage()
        code = program.code
        block_memory = _block_memory(
            program, launch.shared_mem, self._card.shared_grain, launch.warps_per_block
        )
        self._block_memory = block_memory
        self.memory.install(m, launch.kernel.module)
        block_memory.install(m)
        m.rows, m.entry, m.zero = Row(address_in(code.rows)), code.entry, code.zero
        m.register_bytes, m.orders, m.polls = code.register_bytes, program.orders, program.polls
        m.syncs_warps, m.marks_locals = program.syncs_warps, program.marks_locals
        m.moves_frames = program.recurses or program.marks_locals
        m.kernel_frame = program.cuda_frames.get(launch.kernel.symbol, 0)
        m.preset = storage.keep(special.preset_registers(launch.block))
        m.preset_bytes = special.PRESET_BYTES
        m.launch = number
        m.block_count = launch.block_count
        m.threads_per_block = launch.threads_per_block
        m.grid[0], m.grid[1], m.grid[2] = launch.grid
        m.warps_per_block, m.stack_bytes = launch.warps_per_block, program.stack_bytes
        m.origin_at = U8(storage.take(len(code.ops)))
        m.floor = m.moment = m.moment + m.tick
        self._floors.append((m.floor, launch.thread_span))
        self._set_arguments(launch, program)
        self._reserve_blocks(launch)
        self._reserve_checks(launch, program)
        m.slots_used = m.started = m.finished = m.report_count = m.status = 0

    def last_writers(self, buffer: Buffer, offsets: Array) -> Array:
        m, stamps = self.machine, self.memory.last_writes(buffer, offsets)
        floors, spans = np.array(self._floors).T
        launches = np.searchsorted(floors, stamps, side="right") - 1
        blocks = ((stamps & m.tick - 1) >> m.thread_shift) // spans[launches]
        unstamped = NO_WRITER if self.memory.stamps_every_write(buffer) else UNKNOWN_WRITER
        return np.where(stamps > 0, launches << 32 | blocks, unstamped)

    def _set_arguments(self, launch: Launch, program: Translation) -> None:
        m, code, storage = self.machine, program.code, self._per_launch
        workspace = address_of(codes.GLOBAL, WORKSPACE) if launch.cooperative else 0
        shared = launch.shared_mem, self._block_memory.used_bytes
        values = *launch.block, *launch.grid, *shared, m.multiprocessors, *divmod(workspace, 2**32)
        table = bytearray(struct.pack(f"<{len(special.LAUNCH_VALUES)}I", *values))
        for parameter, argument in launch.passed:
            if isinstance(argument, Pointer):
                start = self._plan.host_addresses.get(argument.buffer)
                value = start + argument.offset if start else pointer_value(self._plan, argument)
                argument = value.to_bytes(8, "little")
            elif isinstance(argument, ReadThrough):
                argument = argument.read(parameter.size)
            table = table.ljust(special.PARAMETERS_START + parameter.offset, b"\0") + argument
        table_bytes = np.frombuffer(table + bytes(special.PARAMETERS_START), np.uint8)
        pool = zeroed(code.pool.size)
        pool[:] = code.pool
        pool[code.argument_bytes[0]] = table_bytes[code.argument_bytes[1]]
        m.constants = storage.keep(pool) + pool.size
        parameters = storage.records(Region)
        parameters.start = address_of(codes.PARAMETER, 0)
        parameters.base = storage.keep(table_bytes) + special.PARAMETERS_START
        parameters.size, parameters.read_only = max(len(table) - special.PARAMETERS_START, 0), True
        regions.install(m, codes.PARAMETER, parameters, 1)

    def _reserve_blocks(self, launch: Launch) -> None:
        m, storage = self.machine, self._per_launch
        m.capacity = capacity = min(
            launch.block_count,
            self._card.room_for(launch, self._block_memory.used_bytes),
        )
        m.slot_limit = limit = min(capacity, MAX_RESIDENT_BYTES // self._block_memory.touched_bytes)
        if limit == 0:
            raise CannotSimulateError(
                f"One block needs more than the simulator's limit of {MAX_RESIDENT_BYTES >> 20:,}"
                " MiB."
            )
        m.slots = storage.take(limit * m.slot_bytes)
        m.resident = I64(storage.take(16 * capacity))
        m.wave = I64(m.resident.address + 8 * capacity)

    def _reserve_checks(self, launch: Launch, program: Translation) -> None:
        m, storage = self.machine, self._per_launch
        lists_witnesses = self.memory.lists_witnesses or self._block_memory.lists_witnesses
        if lists_witnesses and not m.witness_limit:
            witness_bytes = _SPARE_WITNESS_BYTES + 2 * self._plan.layout.size
            m.witness_limit = witness_bytes // Witnesses.stride
            m.witnesses = self._storage.records(Witnesses, m.witness_limit)
        if program.orders:
            m.nodes, m.node_count, m.node_limit = storage.records(Node, MAX_NODES), 0, MAX_NODES
            m.newest_node, m.search_root = I64(storage.take(8 * launch.block_count)), 0
            flags = self.memory.flag_room + launch.block_count * max(launch.threads_per_block, 64)
            room = min(1 << (4 * flags).bit_length(), _MAX_FLAGS)
            m.flags, m.flag_mask, m.flag_count = storage.records(Flag, room), room - 1, 0
