"""Turns the machine's numbers for threads, rows and addresses into the learner's own terms."""

import math
from dataclasses import dataclass, replace

from cuda_pitfalls.compiler.debug_info import UNKNOWN, CType
from cuda_pitfalls.compiler.module import Parameter
from cuda_pitfalls.simulator.device_memory import WORKSPACE
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.ops import Op
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.reach import ARGUMENTS
from cuda_pitfalls.simulator.translate.symbols import (
    RESERVED_SHARED_BYTES,
    address_of,
    region_of,
)
from cuda_pitfalls.work.findings import Thread
from cuda_pitfalls.work.plan import Buffer, Launch, Plan, Pointer, Shape

HEAP_MEMORY = "memory from the device heap"


@dataclass(frozen=True)
class Cell:
    """A place in, or relative to, an array or variable."""

    name: str
    space: int
    offset: int
    size: int
    element_size: int  # 0 if its type is unknown
    shape: tuple[int, ...] | None  # None for a variable that is no array
    pointer: Pointer | None = None
    element: CType = UNKNOWN

    @property
    def kind(self) -> str:
        """NumPy's letter for its elements."""
        return self.element.kind

    @property
    def member(self) -> str:
        """Of a struct, such as ".x"."""
        return self.element.member_at(self.offset)[0]

    @property
    def index(self) -> int:
        return self.offset // (self.element_size or 1)

    @property
    def count(self) -> int:
        return self.size // (self.element_size or 1)

    @property
    def with_member(self) -> str:
        text = str(self)
        return f"{text[:-1]}{self.member}`" if text.startswith("`") else text

    def __str__(self) -> str:
        if " " in self.name:
            return f"byte {self.offset:,} of {self.name}"
        if self.shape is None and self.element_size and self.index == 0:
            return f"`{self.name}`"
        if self.element_size == 0:
            return f"byte {self.offset:,} of `{self.name}`"
        indices = [self.index]
        for extent in reversed((self.shape or ())[1:] if self.index >= 0 else ()):
            indices[:1] = divmod(indices[0], extent)
        return f"`{self.name}{''.join(f'[{index}]' for index in indices)}`"


def _coordinates(number: int, shape: Shape) -> tuple[int, ...]:
    axes = 3 if shape[2] > 1 else 2 if shape[1] > 1 else 1
    return tuple(number // math.prod(shape[:axis]) % shape[axis] for axis in range(axes))


class Names:
    """For one launch of a plan."""

    def __init__(self, plan: Plan, number: int, program: Translation) -> None:
        self.plan, self.number, self.program = plan, number, program
        self.launch: Launch = plan.launches[number]

    def op(self, pc: int) -> Op:
        return self.program.code.ops[pc]

    def thread(self, number: int) -> Thread:
        block, inside = divmod(number, self.launch.thread_span)
        return Thread(
            _coordinates(inside, self.launch.block),
            _coordinates(block, self.launch.grid),
            self.number,
            number,
        )

    def cell(self, address: int, heap_bytes: int = 0, by: Op | None = None) -> Cell | None:
        """None for an address that came from no array or variable. `by` is what accessed it."""
        (space, index), symbols = region_of(address), self.program.symbols
        offset = address - address_of(space, index)
        if space == codes.GLOBAL and index > WORKSPACE:
            buffer = self.plan.buffer_numbered(index - WORKSPACE - 1, self.number)
            return self.array_cell(buffer, offset - buffer.lead, by) if buffer else None
        if space == codes.HEAP:
            offset = (address & (1 << codes.ALLOCATION_SHIFT) - 1) - codes.HEAP_MIDDLE
            return Cell(HEAP_MEMORY, space, offset, heap_bytes, 1, None)
        if space == codes.VARIABLE and index < len(symbols.ptx.variables):
            variable = list(symbols.ptx.variables.values())[index]
            name, c_type, _ = symbols.module.declared(variable)
            return _typed_cell(
                "a string literal" if "$" in name else name, c_type, space, offset, variable.size
            )
        if space == codes.SHARED and index < len(symbols.shared):
            area = symbols.shared[index]
            start, size = symbols.shared_extent(index, self.launch.shared_mem)
            return _typed_cell(
                area.name, area.type, space, offset - RESERVED_SHARED_BYTES - start, size
            )
        if space == codes.LOCAL and index < len(symbols.local):
            area = symbols.local[index]
            offset = (address & codes.ALL_LANES) - codes.LOCAL_MIDDLE - area.offset
            return _typed_cell(area.name, area.type, space, offset, area.size)
        if space == codes.PARAMETER and index == 0:
            size = max(
                (each.offset + each.size for each in self.launch.kernel.parameters), default=0
            )
            return Cell("the kernel's arguments", space, offset, size, 1, None)
        return None

    def array_cell(self, buffer: Buffer, offset: int, by: Op | None = None) -> Cell:
        name, start, content = self.plan.name_of(buffer, self.launch), 0, buffer.content
        pointers = self.launch.pointers_into(buffer)
        if by and pointers[1:]:
            name, start = self._pointer_used(pointers, offset, by)
        slots = (*self.launch.kernel.parameters, *(slot for slot, _ in pointers))
        targets = (each.type.target for each in slots if each.name == name)
        given = CType(content.dtype.name, content.dtype.kind, content.itemsize)
        element = next((x for x in targets if x and x.kind), UNKNOWN if buffer.call else given)
        size = element.total_size if element.kind else 0
        pointer, shape = Pointer(buffer, offset), () if size else None
        element = replace(element, shape=())
        rest = max(content.nbytes - start, 0)
        return Cell(name, codes.GLOBAL, offset - start, rest, size, shape, pointer, element)

    def _pointer_used(
        self, pointers: list[tuple[Parameter, int]], offset: int, by: Op
    ) -> tuple[str, int]:
        """Of several into one array. If the code does not tell, the nearest below the offset."""
        roots = next((roots for op, roots in self.program.reach.accesses if op is by), frozenset())
        parameters = self.launch.kernel.parameters
        possible = [
            (slot, start)
            for slot, start in pointers
            if slot in parameters and (ARGUMENTS, slot.offset) in roots
        ]
        slot, start = min(possible or pointers, key=lambda x: (x[1] > offset, abs(offset - x[1])))
        return slot.name, start

    def landing(self, pointer: Pointer) -> str:
        """Where an access outside its array ends up."""
        offsets, size = self.plan.layout
        position = offsets[pointer.buffer] + pointer.offset
        if not 0 <= position < size:
            return "Nothing is mapped there, so the launch ends with an error."
        for buffer, start in offsets.items():
            is_there = buffer is not pointer.buffer and not self.plan.was_freed(buffer, self.number)
            if is_there and 0 <= position - start < buffer.content.nbytes:
                return f"It landed on {self.array_cell(buffer, position - start)}, with no error."
        return "It landed in unused memory, with no error."


def _typed_cell(name: str, c_type: CType, space: int, offset: int, size: int) -> Cell:
    element_size = c_type.size if c_type.kind else 0
    element = replace(c_type, shape=())
    return Cell(name, space, offset, size, element_size, c_type.shape or None, element=element)
