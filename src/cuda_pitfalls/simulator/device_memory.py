"""What lasts from one launch to the next: arrays, variables and the heap."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.simulator import regions
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Allocation, Heap, History, Machine, Region
from cuda_pitfalls.simulator.storage import Storage, address_in, zeroed
from cuda_pitfalls.simulator.translate import reach
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.reach import Use
from cuda_pitfalls.simulator.translate.symbols import address_of
from cuda_pitfalls.work.plan import Array, Buffer, Launch, Plan, Pointer, Symbol, raw_bytes

HEAP_BYTES = 8 * 2**20  # CUDA's default
PACKED_FROM = 8 * 2**20  # bytes; packing the history of an array of bytes costs time
WORKSPACE = 0  # the global region through which `grid.sync()` works; arrays follow it

_HEAP_BACKING = 8 * HEAP_BYTES  # sizes are rounded up to powers of two, and never merged
_CONSTANT_SLACK, _VARIABLE_SLACK = 2**40, 2**20  # roughly an H100's
_DENSE_CLASSES = (codes.READ, codes.WRITE)
_STRONG_WRITES = 1 << codes.FLAG_WRITE | 1 << codes.ATOMIC_WRITE | 1 << codes.BLOCK_ATOMIC_WRITE


def _region_index(plan: Plan, buffer: Buffer) -> int:
    return WORKSPACE + 1 + plan.numbers[buffer]


def pointer_value(plan: Plan, pointer: Pointer) -> int:
    start = address_of(codes.GLOBAL, _region_index(plan, pointer.buffer))
    return (start + pointer.offset) % 2**64


class DeviceMemory:
    def __init__(self, plan: Plan, programs: Sequence[Translation]) -> None:
        self._plan, self._storage = plan, Storage()
        self.orders = any(program.orders for program in programs)
        self.lists_witnesses = False
        self.flag_room = 0
        self._uses = uses = self._survey(programs)
        self.arrays = self._place_arrays()
        self._variable_tables: dict[Module, Region] = {}
        self._variable_bytes: dict[Symbol, Array] = {}
        for program in dict.fromkeys(programs):
            for index, variable in program.symbols.variables.items():
                self._place_variable(program, index, variable, uses[program.kernel.module, index])
        has_heap = any(
            op.kind in (codes.MALLOC, codes.FREE) for each in set(programs) for op in each.code.ops
        )
        self.heap = self._place_heap(uses[reach.HEAP]) if has_heap else None

    def _region_of(self, buffer: Buffer) -> Region:
        return self._array_table[_region_index(self._plan, buffer)]

    def variables(self) -> dict[Symbol, Array]:
        """Those that the plan set, as they are now."""
        found = {symbol: given.copy() for symbol, given in self._plan.variables.items()}
        for symbol, array in found.items():
            if symbol in self._variable_bytes:
                raw_bytes(array)[:] = self._variable_bytes[symbol][: array.nbytes]
        return found

    def last_writes(self, buffer: Buffer, offsets: Array) -> Array:
        """The stamp of the latest plain write to each of these bytes, or 0."""
        region = self._region_of(buffer)
        if region.is_packed or not region.tracked >> codes.WRITE & 1:
            return np.zeros_like(offsets)
        start = region.history[codes.WRITE] + History.stride
        plane = (ctypes.c_int64 * (region.plane_bytes // 8)).from_address(start)
        stamps: Array = np.ctypeslib.as_array(plane)[offsets >> region.cell_shift]
        return stamps

    def stamps_every_write(self, buffer: Buffer) -> bool:
        """Whether a byte for which `last_writes` gives 0 was never written."""
        is_packed = self._region_of(buffer).is_packed
        return not (is_packed or self._uses[buffer].classes & _STRONG_WRITES)

    def install(self, m: Machine, module: Module) -> None:
        regions.install(m, codes.GLOBAL, self._array_table, len(self._plan.buffers) + 1)
        if table := self._variable_tables.get(module):
            regions.install(m, codes.VARIABLE, table, len(module.ptx.variables))
        else:
            m.region_counts[codes.VARIABLE] = 0
        if self.heap:
            regions.install(m, codes.HEAP, self._heap_region, 1)
            m.heap, m.heap_plane = self.heap, _HEAP_BACKING

    def _survey(self, programs: Sequence[Translation]) -> dict[object, Use]:
        """How all launches use each buffer, each (module, variable index) and the heap."""
        pairs = {
            (program, root, owner)
            for launch, program in zip(self._plan.launches, programs, strict=True)
            for root, owner in _owners(launch, program)
        }
        uses: dict[object, Use] = defaultdict(Use)
        stored = {
            owner
            for program, root, owner in pairs
            if root in program.reach.stored or (codes.PARAMETER, 0) in program.reach.uses
        }
        for program, root, owner in pairs:
            uses[owner] = uses[owner].merged(program.reach.of(root, False))
        for program in set(programs):
            for owner in stored:
                uses[owner] = uses[owner].merged(program.reach.of(reach.ANYWHERE, False))
        return uses

    def _track(self, region: Region, use: Use, is_dense: bool) -> None:
        for access_class, size in regions.plan_history(region, use, self.orders).items():
            region.history[access_class] = self._storage.take(
                size, is_dense and access_class in _DENSE_CLASSES
            )
            self.lists_witnesses |= bool(region.keeps_all)
        if use.is_cached and use.classes & (_STRONG_WRITES | 1 << codes.WRITE):
            region.first_uses = I64(self._storage.take(region.plane_bytes))
        if use.classes >> codes.FLAG_WRITE:
            self.flag_room += region.size >> region.cell_shift

    def _place_arrays(self) -> dict[Buffer, Array]:
        offsets, size = self._plan.layout
        filled = sum(buffer.content.nbytes for buffer in offsets)
        arena, arrays = zeroed(size, is_dense=4 * filled > size), {}
        base = self._storage.keep(arena)
        self._array_table = table = self._storage.records(Region, len(offsets) + 1)
        workspace = table[WORKSPACE]
        workspace.start, workspace.size = address_of(codes.GLOBAL, WORKSPACE), 64
        workspace.base = self._storage.take(workspace.size)
        elements = {
            argument.buffer: parameter.type.target
            for launch in self._plan.launches
            for parameter, argument in launch.passed
            if isinstance(argument, Pointer)
        }
        for buffer, offset in offsets.items():
            content, region, use = buffer.content, self._region_of(buffer), self._uses[buffer]
            arrays[buffer] = np.ndarray(content.shape, content.dtype, arena, offset)
            arena[offset : offset + content.nbytes] = raw_bytes(content)
            region.start, region.size = pointer_value(self._plan, Pointer(buffer)), content.nbytes
            region.base = base + offset
            region.mapped_from = -offset
            region.mapped_to = size - offset
            regions.mark_padding(region, elements.get(buffer), self._storage)
            region.is_packed = use.narrowest == 1 and region.size > PACKED_FROM
            self._track(region, use, is_dense=not region.is_packed)
        return arrays

    def _place_variable(
        self, program: Translation, index: int, variable: Variable, use: Use
    ) -> None:
        module = program.kernel.module
        symbol = module, variable.name
        if symbol in self._variable_bytes:
            return
        if module not in self._variable_tables:
            self._variable_tables[module] = self._storage.records(Region, len(module.ptx.variables))
        content = self._variable_bytes[symbol] = zeroed(variable.size)
        for given in (
            program.symbols.initial_bytes(variable),
            self._plan.variables[symbol].tobytes() if symbol in self._plan.variables else b"",
        ):
            content[: len(given)] = np.frombuffer(given, np.uint8)
        region = self._variable_tables[module][index]
        region.start, region.size = address_of(codes.VARIABLE, index), variable.size
        region.base, region.read_only = address_in(content), variable.space == "const"
        region.slack_below = region.slack_above = (
            _CONSTANT_SLACK if region.read_only else _VARIABLE_SLACK
        )
        regions.mark_padding(region, module.declared(variable).type, self._storage)
        self._track(region, use, is_dense=False)

    def _place_heap(self, use: Use) -> Heap:
        storage = self._storage
        self._heap_region = region = storage.records(Region)
        region.start, region.base = address_of(codes.HEAP, 0), storage.take(3 * _HEAP_BACKING)
        region.size = region.mapped_to = _HEAP_BACKING
        self._track(region, use, is_dense=False)
        heap = storage.records(Heap)
        heap.allocations = storage.records(Allocation, codes.MAX_ALLOCATIONS)
        heap.limit, heap.top, heap.links = HEAP_BYTES, 1024, storage.take(_HEAP_BACKING // 4)
        return heap


def _owners(launch: Launch, program: Translation) -> Iterable[tuple[reach.Root, object]]:
    for parameter, argument in launch.passed:
        if isinstance(argument, Pointer):
            yield (reach.ARGUMENTS, parameter.offset), argument.buffer
    for index in program.symbols.variables:
        yield (codes.VARIABLE, index), (program.kernel.module, index)
    yield reach.HEAP, reach.HEAP
