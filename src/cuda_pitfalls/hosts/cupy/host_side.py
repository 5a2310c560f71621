"""The memory of the process that runs CuPy code."""

from collections.abc import Callable

from cuda_pitfalls.device.host_side import Shortage
from cuda_pitfalls.hosts.process_memory import ProcessMemory
from cuda_pitfalls.work.plan import Array


class PythonMemory(ProcessMemory):
    """Python makes its own pinned memory, and the ends of its arrays cannot be seen."""

    def __init__(self, pid: int, print_: Callable[[bytes, bytes], None]) -> None:
        super().__init__(pid)
        self._print = print_
        self.watched: dict[int, range] = {}

    def shortage(self, address: int, size: int) -> Shortage | None:
        return None if self.peek(address, 1) and self.peek(address + size - 1, 1) else Shortage(0)

    def reserve(self, size: int) -> tuple[int, range]:
        raise AssertionError("Managed memory is refused before this.")

    def release(self, address: int, size: int) -> None:
        pass

    def watch(self, address: int, size: int, is_watched: bool) -> None:
        if is_watched:
            self.watched[address] = range(address, address + size)
        else:
            del self.watched[address]

    def mark_unset(self, address: int, is_unset: Array) -> None:
        pass

    def mark_set(self, address: int, size: int) -> None:
        pass

    def marked_unset(self, address: int, content: Array) -> Array | None:
        return None

    def print(self, output: bytes, errors: bytes) -> None:
        self._print(output, errors)
