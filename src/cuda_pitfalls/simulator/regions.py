"""Builds the tables of regions: where each array and variable lies, and its race history."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from cuda_pitfalls.checks.conflicts import worth_tracking
from cuda_pitfalls.compiler.debug_info import CType
from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.plan import Array, Buffer, Launch, Plan, Pointer, Symbol
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.machine.state import Allocation, Heap, History, Machine, Region
from cuda_pitfalls.simulator.native.pointers import U8
from cuda_pitfalls.simulator.storage import Storage, address_in, zeroed
from cuda_pitfalls.simulator.translate import reach
from cuda_pitfalls.simulator.translate.ops import round_up
from cuda_pitfalls.simulator.translate.program import Program
from cuda_pitfalls.simulator.translate.reach import Use
from cuda_pitfalls.simulator.translate.symbols import (
    RESERVED_SHARED_BYTES,
    SCRATCH,
    WHOLE,
    address_of,
)

HEAP_BYTES = 8 * 2**20  # CUDA's default
PACKED_FROM = 8 * 2**20  # bytes; packing the history of an array of bytes costs time
WORKSPACE = 0  # the global region through which `grid.sync()` works; arrays follow it

_HEAP_BACKING = 8 * HEAP_BYTES  # sizes are rounded up to powers of two, and never merged
_SHARED_GRAIN = 128
_CONSTANT_SLACK, _VARIABLE_SLACK, _LOCAL_SLACK = 2**40, 2**20, 1024  # roughly an H100's
_ATOMIC_READS = 1 << codes.ATOMIC_READ | 1 << codes.BLOCK_ATOMIC_READ
_DENSE_CLASSES = (codes.READ, codes.WRITE)


def _plan_history(region: Region, use: Use, orders: bool) -> dict[int, int]:
    """Set the region up for race tracking. Returns the bytes that each class needs."""
    region.tracked = tracked = worth_tracking(use.classes)
    region.cell_shift = shift = use.narrowest.bit_length() - 1
    region.keeps_all = keeps_all = orders or bool(tracked & _ATOMIC_READS)
    region.plane_bytes = plane_bytes = round_up(8 * -(-region.size >> shift), 64)
    size = History.stride + (4 if region.is_packed else 3 if keeps_all else 2) * plane_bytes
    return {each: size for each in range(codes.ACCESS_CLASSES) if tracked >> each & 1}


def _mark_padding(region: Region, element: CType | None, storage: Storage) -> None:
    if element and b"\0" in element.data_bytes:
        region.data_bytes, region.element_size = (
            U8(storage.copy_of(element.data_bytes)),
            element.size,
        )


def install(m: Machine, space: int, table: Region, count: int) -> None:
    m.regions[space], m.region_counts[space] = table.address, count


class DeviceMemory:
    """What lasts from one launch to the next: arrays, variables and the heap."""

    def __init__(self, plan: Plan, programs: Sequence[Program]) -> None:
        self._plan, self._storage = plan, Storage()
        self.orders = any(program.orders for program in programs)
        self.lists_witnesses = False
        self.flag_room = 0
        self._indices = {buffer: index for index, buffer in enumerate(plan.buffers, WORKSPACE + 1)}
        uses = self._survey(programs)
        self.arrays = self._place_arrays(uses)
        self._variable_tables: dict[Module, Region] = {}
        self._variable_bytes: dict[Symbol, Array] = {}
        for program in dict.fromkeys(programs):
            for index, variable in program.symbols.variables.items():
                self._place_variable(program, index, variable, uses[program.kernel.module, index])
        has_heap = any(
            op.kind in (codes.MALLOC, codes.FREE) for each in set(programs) for op in each.code.ops
        )
        self.heap = self._place_heap(uses[reach.HEAP]) if has_heap else None

    def pointer_value(self, pointer: Pointer) -> int:
        return (
            address_of(codes.GLOBAL, self._indices[pointer.buffer]) + pointer.offset & (1 << 64) - 1
        )

    def variables(self) -> dict[Symbol, Array]:
        """Those that the plan set, as they are now."""
        found = {symbol: given.copy() for symbol, given in self._plan.variables.items()}
        for symbol, array in found.items():
            if symbol in self._variable_bytes:
                array.reshape(-1).view(np.uint8)[:] = self._variable_bytes[symbol][: array.nbytes]
        return found

    def last_writes(self, buffer: Buffer, offsets: Array) -> Array:
        """The stamp of the latest plain write to each of these bytes, or 0."""
        region = self._array_table[self._indices[buffer]]
        if region.is_packed or not region.tracked >> codes.WRITE & 1:
            return np.zeros_like(offsets)
        plane = (ctypes.c_int64 * (region.plane_bytes // 8)).from_address(
            region.history[codes.WRITE] + History.stride
        )
        stamps: Array = np.ctypeslib.as_array(plane)[offsets >> region.cell_shift]
        return stamps

    def install(self, m: Machine, module: Module) -> None:
        install(m, codes.GLOBAL, self._array_table, len(self._indices) + 1)
        if table := self._variable_tables.get(module):
            install(m, codes.VARIABLE, table, len(module.ptx.variables))
        else:
            m.region_counts[codes.VARIABLE] = 0
        if self.heap:
            install(m, codes.HEAP, self._heap_region, 1)
            m.heap, m.heap_plane = self.heap, _HEAP_BACKING

    def _survey(self, programs: Sequence[Program]) -> dict[object, Use]:
        """How each buffer, each (module, variable index) and the heap are used, over all
        launches.
        """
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
        for access_class, size in _plan_history(region, use, self.orders).items():
            region.history[access_class] = self._storage.take(
                size, is_dense and access_class in _DENSE_CLASSES
            )
            self.lists_witnesses |= bool(region.keeps_all)
        if use.classes >> codes.FLAG_WRITE:
            self.flag_room += region.size >> region.cell_shift

    def _place_arrays(self, uses: dict[object, Use]) -> dict[Buffer, Array]:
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
            for parameter, argument in zip(launch.kernel.parameters, launch.args, strict=True)
            if isinstance(argument, Pointer)
        }
        for buffer, offset in offsets.items():
            content, region = buffer.content, table[self._indices[buffer]]
            arrays[buffer] = np.ndarray(content.shape, content.dtype, arena, offset)
            arena[offset : offset + content.nbytes] = content.reshape(-1).view(np.uint8)
            region.start, region.size = self.pointer_value(Pointer(buffer)), content.nbytes
            region.base, region.mapped_from, region.mapped_to = (
                base + offset,
                -offset,
                size - offset,
            )
            _mark_padding(region, elements.get(buffer), self._storage)
            region.is_packed = uses[buffer].narrowest == 1 and region.size > PACKED_FROM
            self._track(region, uses[buffer], is_dense=not region.is_packed)
        return arrays

    def _place_variable(self, program: Program, index: int, variable: Variable, use: Use) -> None:
        module = program.kernel.module
        symbol = module, variable.name
        if symbol in self._variable_bytes:
            return
        if module not in self._variable_tables:
            self._variable_tables[module] = self._storage.records(Region, len(module.ptx.variables))
        content = self._variable_bytes[symbol] = zeroed(variable.size)
        for given in (
            program.symbols.initial_bytes(variable) if variable.initial else b"",
            self._plan.variables[symbol].tobytes() if symbol in self._plan.variables else b"",
        ):
            content[: len(given)] = np.frombuffer(given, np.uint8)
        region = self._variable_tables[module][index]
        region.start, region.size = address_of(codes.VARIABLE, index), variable.size
        region.base, region.read_only = address_in(content), variable.space == "const"
        region.slack_below = region.slack_above = (
            _CONSTANT_SLACK if region.read_only else _VARIABLE_SLACK
        )
        _mark_padding(region, module.declared(variable).type, self._storage)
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


def _owners(launch: Launch, program: Program) -> Iterable[tuple[reach.Root, object]]:
    for parameter, argument in zip(launch.kernel.parameters, launch.args, strict=True):
        if isinstance(argument, Pointer):
            yield (reach.ARGUMENTS, parameter.offset), argument.buffer
    for index in program.symbols.variables:
        yield (codes.VARIABLE, index), (program.kernel.module, index)
    yield reach.HEAP, reach.HEAP


class BlockMemory:
    """The shared and local regions of a program. Each resident block has its own copy of them."""

    def __init__(self, program: Program, dynamic_bytes: int) -> None:
        self._storage, symbols = Storage(), program.symbols
        self.used_bytes = (
            symbols.dynamic_shared_start + dynamic_bytes
            if dynamic_bytes
            else symbols.static_shared_bytes
        )
        self.shared_bytes = round_up(self.used_bytes, _SHARED_GRAIN)
        self.history_bytes = 0
        self.lists_witnesses = False
        self._counts = len(symbols.shared), len(symbols.local)
        self._shared, self._local = (self._storage.records(Region, count) for count in self._counts)
        for index, area in enumerate(symbols.shared):
            region, root = self._shared[index], (codes.SHARED, index)
            offset, size = (
                (symbols.dynamic_shared_start, dynamic_bytes)
                if area.is_dynamic
                else (area.offset, area.size)
            )
            region.start = address_of(codes.SHARED, index, RESERVED_SHARED_BYTES + offset)
            region.base, region.size = offset, self.used_bytes if index == WHOLE else size
            region.mapped_from, region.mapped_to = -offset, self.shared_bytes - offset
            _mark_padding(region, area.type, self._storage)
            region.slack_below = RESERVED_SHARED_BYTES
            region.starts_set = area.name == SCRATCH
            use = (
                Use() if region.starts_set else program.reach.of(root, root in program.reach.stored)
            )
            for access_class, needed in _plan_history(region, use, program.orders).items():
                region.history[access_class] = self.history_bytes
                self.history_bytes += needed
                self.lists_witnesses |= bool(region.keeps_all)
        for index, area in enumerate(symbols.local):
            region = self._local[index]
            region.start, region.size = address_of(codes.LOCAL, index, area.offset), area.size
            region.base, region.slack_below, region.slack_above = (
                area.offset,
                _LOCAL_SLACK,
                _LOCAL_SLACK,
            )
            _mark_padding(region, area.type, self._storage)

    def install(self, m: Machine) -> None:
        install(m, codes.SHARED, self._shared, self._counts[0])
        install(m, codes.LOCAL, self._local, self._counts[1])
        m.shared_bytes, m.history_bytes = self.shared_bytes, self.history_bytes
