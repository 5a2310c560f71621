"""Gives each variable that a program names its region, and so its address."""

import re
from dataclasses import dataclass, replace

from cuda_pitfalls.compiler.debug_info import UNKNOWN, CType
from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.compiler.ptx import Ptx, Variable, literal
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.ops import ADDRESS, FRAME, LITERAL, Fixed, Place
from cuda_pitfalls.support.errors import CannotSimulateError
from cuda_pitfalls.support.rounding import round_up

RESERVED_SHARED_BYTES = 1024  # the driver's, below a block's own
SCRATCH = "the shared memory of cooperative groups"  # not the learner's, and so not checked
WHOLE = 0  # in the shared and local spaces, the region that covers all of the space
_MIDDLES = {codes.LOCAL: codes.LOCAL_MIDDLE, codes.HEAP: codes.HEAP_MIDDLE}


@dataclass(frozen=True)
class Area:
    """A region, as the program and its reports know it."""

    name: str
    type: CType
    size: int
    offset: int = 0  # in the block's shared memory, or in its function's frame
    line: int = 0  # of its declaration
    is_dynamic: bool = False


def address_of(space: int, index: int, offset: int = 0) -> int:
    middle = _MIDDLES.get(space, codes.MIDDLE)
    middle += index << codes.SHARED_TAG_SHIFT if space == codes.SHARED else 0
    return space << codes.SPACE_SHIFT | index << codes.REGION_SHIFT | middle + offset


def region_of(address: int) -> tuple[int, int]:
    space = address >> codes.SPACE_SHIFT & 15
    return (
        space,
        0 if space == codes.HEAP else address >> codes.REGION_SHIFT & codes.MAX_REGIONS - 1,
    )


class Symbols:
    def __init__(self, module: Module, ptx: Ptx, parts_names: bool = False) -> None:
        """`parts_names` gives each `extern __shared__` array a region, and so hides their races."""
        self.module, self.ptx, self._parts_names = module, ptx, parts_names
        self.dynamic_names: set[str] = set()
        self.is_described = ptx is module.ptx  # optimised code has no debug information
        self.shared = [Area("shared memory", UNKNOWN, 0)]
        self.local = [Area("the stack", UNKNOWN, 1 << 20)]
        self.variables: dict[int, Variable] = {}
        self.functions_by_address: dict[int, str] = {}
        self.initial_pointers: set[int] = set()
        self.static_shared_bytes = 0
        self.scratch_bytes = 0  # of the static ones, those that a real block would not be charged
        self._addresses: dict[str, Fixed] = {}
        self._initial_bytes: dict[str, bytes] = {}
        self._own_files = module.own_files(ptx)
        self._dynamic: Fixed | None = None

    def place(self, candidates: tuple[tuple[int, int], ...]) -> Place | None:
        for file, line in candidates:
            if line and file in self._own_files:
                return Place(self._own_files[file], line)
        return None

    def address(
        self, name: str, declared_here: Variable | None = None, function: str = ""
    ) -> Fixed | None:
        """Of a variable outside the stack, or of a function."""
        if name not in self._addresses:
            variable = declared_here or self.ptx.variables.get(name)
            if variable and variable.space == "shared":
                self._addresses[name] = self._add_shared(variable, function)
            elif variable:
                index = _checked(list(self.ptx.variables).index(name))
                self._addresses[name] = Fixed(ADDRESS, 64, address_of(codes.VARIABLE, index))
                self.variables[index] = variable
                self.initial_bytes(variable)  # it may point to others
            elif name in self.ptx.functions:
                index = list(self.ptx.functions).index(name)
                value = codes.FUNCTION << codes.SPACE_SHIFT | 16 * index
                self._addresses[name] = Fixed(LITERAL, 64, value)
                self.functions_by_address[value] = name
        return self._addresses.get(name)

    def initial_bytes(self, variable: Variable) -> bytes:
        """Zeros follow them."""
        if variable.name not in self._initial_bytes:
            values = (self._initial_value(text, variable.element) for text in variable.initial)
            self._initial_bytes[variable.name] = b"".join(
                value.to_bytes(variable.element_bytes, "little") for value in values
            )
        return self._initial_bytes[variable.name]

    def _initial_value(self, text: str, element: str) -> int:
        # "0xFF00(name)" is one byte of an address.
        if masked := re.fullmatch(r"(0x[0F]+)\((.*)\)", text):
            mask = int(masked[1], 16)
            return (self._initial_value(masked[2], "u64") & mask) >> mask.bit_length() - 8
        if (value := literal(text, element)) is not None:
            return value
        name, _, offset = re.sub(r"generic\((.*)\)", r"\1", text).partition("+")
        target = self.address(name)
        pointer = (target.value if target else 0) + int(offset or 0)
        self.initial_pointers.add(pointer)
        return pointer

    def _add_shared(self, variable: Variable, function: str) -> Fixed:
        name, c_type, _ = self.module.declared(variable, function)
        offset = round_up(self.static_shared_bytes, variable.alignment)
        area = Area(name, c_type, variable.size, offset)
        if variable.size == 0:
            self.dynamic_names.add(name)
            if self._dynamic and not self._parts_names:
                return self._dynamic  # all `extern __shared__` arrays are the same memory
            area = replace(area, offset=0, is_dynamic=True)
        else:
            self.static_shared_bytes = offset + variable.size
        self.shared.append(area)
        start = address_of(
            codes.SHARED, _checked(len(self.shared) - 1), RESERVED_SHARED_BYTES + area.offset
        )
        if area.is_dynamic:
            self._dynamic = Fixed(ADDRESS, 64, start)
        return Fixed(ADDRESS, 64, start)

    def scratch_for_groups(self) -> Fixed:
        """Where cooperative groups keep what tiles of several warps share."""
        self.scratch_bytes = RESERVED_SHARED_BYTES // 2
        variable = Variable(SCRATCH, "shared", "b8", self.scratch_bytes, 16, True, ())
        address = self.address(variable.name, variable)
        assert address is not None
        return address

    @property
    def dynamic_shared_start(self) -> int:
        return round_up(self.static_shared_bytes, 16)

    @property
    def declared_shared_bytes(self) -> int:
        """The static ones that count against CUDA's limits."""
        return self.static_shared_bytes - self.scratch_bytes

    def used_shared_bytes(self, dynamic_bytes: int) -> int:
        if dynamic_bytes:
            return self.dynamic_shared_start + dynamic_bytes
        return self.static_shared_bytes

    def shared_extent(self, index: int, dynamic_bytes: int) -> tuple[int, int]:
        """The offset and the size of a shared region, in a launch that gives `dynamic_bytes`."""
        area = self.shared[index]
        if index == WHOLE:
            return 0, self.used_shared_bytes(dynamic_bytes)
        if area.is_dynamic:
            return self.dynamic_shared_start, dynamic_bytes
        return area.offset, area.size

    def final_value(self, operand: Fixed) -> int:
        """Dynamic shared memory follows the static, whose size is known only at the end."""
        if self._dynamic and operand.source == ADDRESS:
            space, index = region_of(operand.value)
            if space == codes.SHARED and index < len(self.shared) and self.shared[index].is_dynamic:
                return operand.value + self.dynamic_shared_start
        return operand.value

    def add_local(self, area: Area) -> Fixed:
        """The address of offset 0 of the frame, as seen from `area`."""
        self.local.append(area)
        return Fixed(FRAME, 64, address_of(codes.LOCAL, _checked(len(self.local) - 1)))


def _checked(index: int) -> int:
    if index >= codes.MAX_REGIONS:
        raise CannotSimulateError(
            f"The program has more variables than the simulator's limit of {codes.MAX_REGIONS:,}."
        )
    return index
