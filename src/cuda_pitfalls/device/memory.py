"""The calls that allocate and free."""

import itertools
from dataclasses import replace

import numpy as np

from cuda_pitfalls.compiler.module import Module
from cuda_pitfalls.compiler.ptx import Variable
from cuda_pitfalls.device import properties
from cuda_pitfalls.device.allocations import Allocation, Sort
from cuda_pitfalls.device.context import Context
from cuda_pitfalls.device.failures import (
    INVALID_VALUE,
    NO_MEMORY,
    CallError,
    ConditionError,
    require,
    require_flags,
)
from cuda_pitfalls.device.host_side import unset_content
from cuda_pitfalls.device.order import Operation, Stream
from cuda_pitfalls.device.pool import Pool
from cuda_pitfalls.simulator.device_memory import MAX_ARRAY_BYTES, pointer_value, variable_address
from cuda_pitfalls.support.errors import CannotSimulateError
from cuda_pitfalls.support.rounding import round_up
from cuda_pitfalls.work.calls import Call, call_text, line_text
from cuda_pitfalls.work.plan import ALIGNMENT, MAX_BUFFERS, Array, Box, Buffer, Exposure, Pointer
from cuda_pitfalls.work.touches import WRITE, Intervals, Touch

_PORTABLE, _MAPPED, _WRITE_COMBINED = 1, 2, 4
_RESERVED_BYTES = 512 * 2**20  # what a process takes of the card before it allocates
_FREED_WITH = {
    Sort.DEVICE: "cudaFree",
    Sort.POOL: "cudaFreeAsync",
    Sort.MANAGED: "cudaFree",
    Sort.PINNED: "cudaFreeHost",
    Sort.REGISTERED: "cudaHostUnregister",
}


def pitch_for(width: int) -> int:
    return round_up(width, ALIGNMENT)


class Memory:
    def __init__(self, context: Context) -> None:
        self._context, self._allocations = context, context.allocations
        total = properties.properties(context.card)["totalGlobalMem"]
        assert isinstance(total, int)
        self.total_bytes, self.pool = total, Pool()

    @property
    def unused_bytes(self) -> int:
        self._context.check()
        return self.total_bytes - _RESERVED_BYTES - self._context.plan.array_bytes

    def allocate(
        self, size: int, pitch: int = 0, sort: Sort = Sort.DEVICE, content: Array | None = None
    ) -> int:
        """`content` only tells what type its bytes have."""
        if size == 0:
            return 0
        buffer = self._new_buffer(size)
        buffer = buffer if content is None else replace(buffer, content=content)
        self._place(buffer)
        address = pointer_value(self._context.plan, Pointer(buffer))
        self._allocations.add(Allocation(sort, address, size, buffer, buffer.call, pitch=pitch))
        return address

    def allocate_in(self, stream: Stream, size: int) -> int:
        address = self.allocate(size, sort=Sort.POOL)
        if allocation := self._allocations.at(address):
            self._context.issue(stream, "allocation", lambda _: [_all_of(allocation)])
            self.pool.use(size)
        return address

    def allocate_pinned(self, size: int, flags: int) -> int:
        require_flags(flags, _PORTABLE | _MAPPED | _WRITE_COMBINED)
        return self._allocate_on_host(Sort.PINNED, size, flags & _WRITE_COMBINED | _MAPPED)

    def allocate_managed(self, size: int, flags: int) -> int:
        require(flags in (1, 2), "needs the flag cudaMemAttachGlobal or cudaMemAttachHost")
        return self._allocate_on_host(Sort.MANAGED, size, 0)

    def register(self, address: int, size: int, flags: int) -> None:
        self._context.check()
        require_flags(flags, 0xF)
        require(address and size, "needs an address and a size")
        window = range(address, address + size)
        others = [self._allocations.at(address), *self._allocations.within(window)]
        for other in (each for each in others if each in self._allocations.live):
            is_again = other.sort is Sort.REGISTERED
            error = "cudaErrorHostMemoryAlreadyRegistered" if is_again else INVALID_VALUE
            raise CallError(error, f"got {other.name}, which is {other.sort.value} already")
        if shortage := self._context.host.shortage(address, size):
            misuse = f"got {size:,} bytes, and the host's array has {shortage.room:,} from there on"
            raise CallError(INVALID_VALUE, misuse, "out-of-bounds")
        buffer, flags = self._new_buffer(size), flags & _PORTABLE | _MAPPED
        self._allocations.add(
            Allocation(Sort.REGISTERED, address, size, buffer, buffer.call, window, flags)
        )

    def variable(self, module: Module, variable: Variable, is_managed: bool) -> Allocation:
        context, symbol, size = self._context, (module, variable.name), variable.size
        if symbol in self._allocations.by_memory:
            return self._allocations.by_memory[symbol]
        if not is_managed:
            found = Allocation(Sort.VARIABLE, variable_address(symbol), size, symbol, None)
            found.element = module.declared(variable).type
            context.plan.add(Exposure(symbol, found.address, range(0)))
            return self._allocations.add(found)
        address, window = context.host.reserve(size)
        context.host.write(address, context.simulator.read(Box(symbol, 0, (size,)))[0])
        found = self._allocations.add(Allocation(Sort.MANAGED, address, size, symbol, None, window))
        self.lend(found)
        return found

    def lend(self, allocation: Allocation) -> None:
        """From now on the simulator keeps a copy of this memory of the host's, for kernels."""
        if allocation.window and not allocation.is_lent and not allocation.is_gone:
            allocation.is_lent = True
            if isinstance(allocation.memory, Buffer):
                self._place(allocation.memory)
            exposure = Exposure(allocation.memory, allocation.address, allocation.window)
            self._context.plan.add(exposure)

    def free(self, address: int, *sorts: Sort) -> None:
        """Each of these waits for the whole device."""
        context = self._context
        context.check()
        if address:
            allocation = self._to_be_freed(address, sorts)
            context.wait(context.order.everything())
            self.discard(allocation)

    def free_in(self, stream: Stream, address: int) -> None:
        def take_effect(_: Operation) -> list[Touch]:
            self._take_away(allocation)
            return [_all_of(allocation)]

        self._context.check()
        if address:
            allocation = self._to_be_freed(address, (Sort.DEVICE, Sort.POOL))
            self._forget(allocation)
            self._context.issue(stream, "free", take_effect)

    def discard(self, allocation: Allocation) -> None:
        self._forget(allocation)
        self._take_away(allocation)

    def mapped(self, address: int) -> Allocation:
        self._context.check()
        found = self._allocations.at(address)
        if not (found and found.window):
            raise CallError(INVALID_VALUE, "needs pinned or registered host memory")
        return found

    def require_managed(self, address: int, size: int) -> None:
        self._context.check()
        found = self._allocations.at(address)
        if not (found and found.sort is Sort.MANAGED):
            raise CallError(INVALID_VALUE, "needs managed memory")
        misuse = f"got {size:,} bytes of {found.described}"
        require(address + size <= found.address + found.size, misuse)

    def _allocate_on_host(self, sort: Sort, size: int, flags: int) -> int:
        if size == 0:
            return 0
        buffer, host = self._new_buffer(size), self._context.host
        if size > MAX_ARRAY_BYTES:
            raise CannotSimulateError(
                f"The program asks for {size:,} bytes of {sort.value} at once, and the simulator's"
                f" limit is {MAX_ARRAY_BYTES:,}."
            )
        address, window = host.reserve(size)
        host.write(address, unset_content(address, size))
        allocation = Allocation(sort, address, size, buffer, buffer.call, window, flags)
        allocation.may_be_unset = True
        host.mark_unset(address, np.ones(size, bool))
        self._allocations.add(allocation)
        return address

    def _new_buffer(self, size: int) -> Buffer:
        call = self._context.call
        assert call
        if size > self.unused_bytes:
            raise ConditionError(NO_MEMORY)
        return Buffer.of_bytes(size, call)

    def _place(self, buffer: Buffer) -> None:
        if self._context.plan.is_full:
            raise CannotSimulateError(
                f"The program passes the simulator's limit of {MAX_BUFFERS:,} allocations at once."
            )
        self._context.plan.add_buffer(buffer)

    def _to_be_freed(self, address: int, sorts: tuple[Sort, ...]) -> Allocation:
        found, error = self._allocations.near(address), INVALID_VALUE
        if Sort.REGISTERED in sorts and not self._allocations.at(address):
            error = "cudaErrorHostMemoryNotRegistered"
        if not found:
            raise CallError(error, "got a pointer that no CUDA call has returned")
        if found.freed_by:
            misuse = f"got {found.name}, which {call_text(found.freed_by)} had freed"
            raise CallError(error, misuse + _ways_to(self._context.call, found.freed_by))
        if found.sort not in sorts or not found.call:
            advice = f"needs {_FREED_WITH[found.sort]}" if found.call else "cannot be freed"
            raise CallError(error, f"got {found.name}, which is {found.sort.value} and {advice}")
        if offset := address - found.address:
            misuse = f"got the address of byte {offset:,} of {found.name}, and needs its start"
            raise CallError(error, misuse)
        return found

    def _forget(self, allocation: Allocation) -> None:
        self._allocations.remove(allocation, self._context.call)
        if allocation.sort is Sort.POOL:
            self.pool.use(-allocation.size)

    def _take_away(self, allocation: Allocation) -> None:
        allocation.is_gone = True
        if isinstance(allocation.memory, Buffer) and (allocation.is_lent or not allocation.window):
            self._context.plan.free(allocation.memory)
        if allocation.sort in (Sort.PINNED, Sort.MANAGED):
            self._context.host.release(allocation.address, allocation.size)


def _ways_to(call: Call | None, earlier: Call) -> str:
    """Where two calls at one place, such as in a destructor, came from."""
    if call and call.place == earlier.place:
        for own, other in itertools.zip_longest(call.callers, earlier.callers):
            if own != other:
                own_way, other_way = (
                    f"from {line_text(each)}" if each else "as the program ended"
                    for each in (own, other)
                )
                return f". This call came {own_way}, and that one {other_way}"
    return ""


def _all_of(allocation: Allocation) -> Touch:
    return Touch(allocation.memory, WRITE, Intervals(0, allocation.size))
