"""What lasts from one launch to the next: arrays, variables and the heap."""

import ctypes
import functools
from collections.abc import Iterable, Mapping

import numpy as np

from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.simulator import regions
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Allocation, Heap, History, Machine, Region
from cuda_pitfalls.simulator.storage import Storage, address_in, zeroed
from cuda_pitfalls.simulator.survey import Owner, Survey
from cuda_pitfalls.simulator.translate import reach
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.reach import Use
from cuda_pitfalls.simulator.translate.symbols import address_of
from cuda_pitfalls.support import effort
from cuda_pitfalls.support.errors import CannotSimulateError
from cuda_pitfalls.work.plan import Array, Buffer, Plan, Pointer, Symbol, raw_bytes

MAX_ARRAY_BYTES = 2**30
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
    def __init__(self, plan: Plan) -> None:
        self._plan, self._storage = plan, Storage()
        self.lists_witnesses = False
        self.flag_room = 0
        self.heap: Heap | None = None
        self._survey = Survey()
        self._regions: dict[Owner, Region] = {}
        self._arena, self._mapped_bytes, self._placed = zeroed(0), 0, 0
        self._array_table = self._storage.records(Region, codes.MAX_REGIONS)
        workspace = self._array_table[WORKSPACE]
        workspace.start, workspace.size = address_of(codes.GLOBAL, WORKSPACE), 64
        workspace.base = self._storage.take(workspace.size)
        self._variable_tables: dict[Module, Region] = {}
        self._variable_bytes: dict[Symbol, Array] = {}

    def extend(self, programs: Mapping[int, Translation]) -> None:
        """Take in the plan's new arrays, and what these launches of it need."""
        launches = [(self._plan.launches[number], each) for number, each in programs.items()]
        distinct = dict.fromkeys(programs.values())
        self._check_variables(distinct)
        self._place_arrays()
        for program in distinct:
            for index, variable in program.symbols.variables.items():
                self._place_variable(program, index, variable)
            if not self.heap and _uses_heap(program):
                self.heap = self._place_heap()
        elements = {
            argument.buffer: parameter.type.target
            for launch, _ in launches
            for parameter, argument in launch.passed
            if isinstance(argument, Pointer)
        }
        for buffer, element in elements.items():
            regions.mark_padding(self._region_of(buffer), element, self._storage)
        for owner, use in self._survey.add(launches).items():
            if region := self._regions.get(owner):
                self._track(region, use, is_array=isinstance(owner, Buffer))

    def arrays(self) -> dict[Buffer, Array]:
        return {
            buffer: np.ndarray(buffer.content.shape, buffer.content.dtype, self._arena, offset)
            for buffer, offset in self._plan.layout.offsets.items()
        }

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
        return not (is_packed or self._survey.use_of(buffer).classes & _STRONG_WRITES)

    def install(self, m: Machine, module: Module) -> None:
        regions.install(m, codes.GLOBAL, self._array_table, len(self._plan.buffers) + 1)
        if table := self._variable_tables.get(module):
            regions.install(m, codes.VARIABLE, table, len(module.ptx.variables))
        else:
            m.region_counts[codes.VARIABLE] = 0
        if self.heap:
            regions.install(m, codes.HEAP, self._regions[reach.HEAP], 1)
            m.heap, m.heap_plane = self.heap, _HEAP_BACKING

    def _track(self, region: Region, use: Use, is_array: bool) -> None:
        """With an empty history: nothing that came before a launch can race with it."""
        region.is_packed = is_array and use.narrowest == 1 and region.size > PACKED_FROM
        is_dense = is_array and not region.is_packed
        for access_class, size in regions.plan_history(region, use, self._survey.orders).items():
            region.history[access_class] = self._storage.take(
                size, is_dense and access_class in _DENSE_CLASSES
            )
            self.lists_witnesses |= bool(region.keeps_all)
        if use.is_cached and use.classes & (_STRONG_WRITES | 1 << codes.WRITE):
            region.first_uses = I64(self._storage.take(region.plane_bytes))
        if use.classes >> codes.FLAG_WRITE:
            self.flag_room += region.size >> region.cell_shift

    def _place_arrays(self) -> None:
        plan, (offsets, size) = self._plan, self._plan.layout
        if size > len(self._arena):
            old, room = self._arena, max(size, 2 * len(self._arena))
            self._arena = zeroed(room, is_dense=4 * plan.array_bytes > size)
            self._arena[: self._mapped_bytes] = old[: self._mapped_bytes]
        new = plan.buffers[self._placed :]
        effort.spend(size=sum(buffer.content.nbytes for buffer in new))
        for buffer in new:
            region = self._regions[buffer] = self._region_of(buffer)
            region.start, region.size = pointer_value(plan, Pointer(buffer)), buffer.content.nbytes
            self._arena[offsets[buffer] :][: region.size] = raw_bytes(buffer.content)
        base = address_in(self._arena)
        for buffer in new if size == self._mapped_bytes else plan.buffers:
            region, offset = self._regions[buffer], offsets[buffer]
            region.base, region.mapped_from, region.mapped_to = (
                base + offset,
                -offset,
                size - offset,
            )
        self._mapped_bytes, self._placed = size, len(plan.buffers)

    def _check_variables(self, programs: Iterable[Translation]) -> None:
        sizes = {symbol: content.size for symbol, content in self._variable_bytes.items()} | {
            (program.kernel.module, variable.name): variable.size
            for program in programs
            for variable in program.symbols.variables.values()
        }
        if (size := sum(sizes.values())) > MAX_ARRAY_BYTES:
            raise CannotSimulateError(
                f"The __device__ variables are too large to check: {size:,} bytes, and the"
                f" simulator's limit is {MAX_ARRAY_BYTES:,}."
            )

    def _place_variable(self, program: Translation, index: int, variable: Variable) -> None:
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
        region = self._regions[module, index] = self._variable_tables[module][index]
        region.start, region.size = address_of(codes.VARIABLE, index), variable.size
        region.base, region.read_only = address_in(content), variable.space == "const"
        region.slack_below = region.slack_above = (
            _CONSTANT_SLACK if region.read_only else _VARIABLE_SLACK
        )
        regions.mark_padding(region, module.declared(variable).type, self._storage)

    def _place_heap(self) -> Heap:
        storage = self._storage
        self._regions[reach.HEAP] = region = storage.records(Region)
        region.start, region.base = address_of(codes.HEAP, 0), storage.take(3 * _HEAP_BACKING)
        region.size = region.mapped_to = _HEAP_BACKING
        heap = storage.records(Heap)
        heap.allocations = storage.records(Allocation, codes.MAX_ALLOCATIONS)
        heap.limit, heap.top, heap.links = HEAP_BYTES, 1024, storage.take(_HEAP_BACKING // 4)
        return heap


@functools.lru_cache(maxsize=64)
def _uses_heap(program: Translation) -> bool:
    return any(op.kind in (codes.MALLOC, codes.FREE) for op in program.code.ops)
