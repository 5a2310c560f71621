"""What a card can hold, and the launches that it refuses."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from cuda_pitfalls.compiler import doubts
from cuda_pitfalls.compiler.module import DEFAULT_ARCHITECTURE
from cuda_pitfalls.support.rounding import divide_up, round_up
from cuda_pitfalls.work.plan import WARP_SIZE, Launch

MAX_BLOCK, MAX_GRID = (1024, 1024, 64), (2**31 - 1, 65535, 65535)
MAX_THREADS, MAX_CLUSTER = 1024, 8
MAX_SHARED_BYTES = doubts.MAX_SHARED_BYTES

# From Volta on, a multiprocessor has four parts, and each warp's registers lie in one of them.
_PARTS, _REGISTERS_PER_PART, _REGISTER_GRAIN = 4, 16 * 1024, 8
_MOST_REGISTERS = 255  # of a thread
_TOO_LARGE = "cudaErrorCooperativeLaunchTooLarge"

THREADS, SHARED_BYTES, AT_ONCE = "threads in a block", "shared bytes", "blocks at once"


class Limit(NamedTuple):
    name: str
    asked: int
    most: int


class Refusal(NamedTuple):
    error: str
    reason: str
    limit: Limit | None = None


@dataclass(frozen=True)
class Card:
    name: str = "H100"
    multiprocessors: int = 132
    threads_per_multiprocessor: int = 2048
    blocks_per_multiprocessor: int = 32
    shared_bytes_per_multiprocessor: int = 228 * 1024
    reserved_shared_bytes: int = 1024
    architecture: int = DEFAULT_ARCHITECTURE

    @property
    def shared_grain(self) -> int:
        """A block gets shared memory in pieces of this many bytes."""
        return 256 if self.architecture < 80 else 128

    def resident_blocks(self, threads: int, shared_bytes: int = 0, registers: int = 1) -> int:
        """How many blocks run at once, if each thread needs `registers`."""
        shared = max(round_up(shared_bytes, self.shared_grain) + self.reserved_shared_bytes, 1)
        return self.multiprocessors * min(
            self.blocks_per_multiprocessor,
            self.threads_per_multiprocessor // round_up(threads, WARP_SIZE),
            self.shared_bytes_per_multiprocessor // shared,
            _warps_held(registers) // divide_up(threads, WARP_SIZE),
        )

    def room_for(self, launch: Launch, shared_bytes: int) -> int:
        """How many blocks of this launch could run at once.

        To count registers costs a compilation, so they are left out where the whole grid fits
        anyway, and where no block can wait for another.
        """
        size, registers = (launch.threads_per_block, shared_bytes), 1
        may_wait = launch.cooperative or launch.kernel.module.can_signal
        if may_wait and launch.block_count > self.resident_blocks(*size, _MOST_REGISTERS):
            registers = launch.kernel.registers(self.architecture)
        return self.resident_blocks(*size, registers)

    def refusal(self, launch: Launch, static_shared_bytes: int) -> Refusal | None:
        shared = static_shared_bytes + launch.shared_mem
        if invalid := _invalid_shape(launch, shared):
            return Refusal("cudaErrorInvalidValue", *invalid)
        if refusal := _invalid_cluster(launch) or self._out_of_registers(launch):
            return refusal
        if launch.cooperative:
            room = self.room_for(launch, shared)
            if launch.block_count > room:
                return Refusal(
                    _TOO_LARGE,
                    f"a cooperative launch needs all its {launch.block_count:,} blocks running at "
                    f"once, and the {self.name} holds {room:,} blocks of this size",
                    Limit(AT_ONCE, launch.block_count, room),
                )
        return None

    def _out_of_registers(self, launch: Launch) -> Refusal | None:
        if launch.warps_per_block <= _warps_held(_MOST_REGISTERS):
            return None
        registers, threads = launch.kernel.registers(self.architecture), launch.threads_per_block
        if threads <= (most := _warps_held(registers) * WARP_SIZE):
            return None
        return Refusal(
            _TOO_LARGE if launch.cooperative else "cudaErrorLaunchOutOfResources",
            f"on the {self.name} a thread of this kernel needs {registers} registers, so a block"
            f" can have {most:,} threads, and this one has {threads:,}. Use smaller blocks, or"
            f" __launch_bounds__({threads}) to make the compiler use fewer registers",
            Limit(THREADS, threads, most),
        )


T4 = Card("T4", 40, 1024, 16, 64 * 1024, 0, 75)


def _warps_held(registers: int) -> int:
    """By one multiprocessor, if each thread needs this many registers."""
    return _PARTS * (_REGISTERS_PER_PART // (round_up(registers, _REGISTER_GRAIN) * WARP_SIZE))


def _invalid_cluster(launch: Launch) -> Refusal | None:
    directives = launch.kernel.module.ptx.functions[launch.kernel.symbol].directives
    if not (found := re.search(r"\.reqnctapercluster\s+(\d+), (\d+), (\d+)", directives)):
        return None
    cluster = tuple(map(int, found.groups()))
    if math.prod(cluster) > MAX_CLUSTER:
        fault = f"a cluster can have at most {MAX_CLUSTER} blocks"
    elif any(blocks % size for blocks, size in zip(launch.grid, cluster, strict=True)):
        fault = f"the grid, {launch.grid}, is no multiple of that"
    else:
        return None
    reason = f"the kernel has __cluster_dims__{cluster}, and {fault}"
    return Refusal("cudaErrorInvalidClusterSize", reason)


def _invalid_shape(launch: Launch, shared: int) -> tuple[str, Limit] | None:
    for what, members, shape, limits in (
        ("grid", "blocks", launch.grid, MAX_GRID),
        ("block", "threads", launch.block, MAX_BLOCK),
    ):
        for axis, size, most in zip("xyz", shape, limits, strict=True):
            if not 1 <= size <= most:
                reason = f"the {what}'s {axis} size is {size:,}, and must be from 1 to {most:,}"
                return reason, Limit(f"{members} in {axis}", size, most)
    threads = launch.threads_per_block
    if threads > MAX_THREADS:
        sizes = " × ".join(str(size) for size in launch.block if size > 1)
        reason = f"a block of {sizes} is {threads:,} threads, and the limit is {MAX_THREADS:,}"
        return reason, Limit(THREADS, threads, MAX_THREADS)
    bound = launch.kernel.module.ptx.functions[launch.kernel.symbol].max_threads
    if bound and threads > bound:
        allowed = f"the kernel's __launch_bounds__ allows {bound:,}"
        return f"a block has {threads:,} threads, and {allowed}", Limit(THREADS, threads, bound)
    if launch.shared_mem < 0 or shared > MAX_SHARED_BYTES:
        asked = launch.shared_mem if launch.shared_mem < 0 else shared
        limit = Limit(SHARED_BYTES, asked, MAX_SHARED_BYTES)
        reason = f"a block asks for {asked:,} bytes of shared memory"
        return f"{reason}, and the limit is {limit.most:,}", limit
    return None
