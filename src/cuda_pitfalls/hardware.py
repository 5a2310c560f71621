"""What a card can hold, and the launches that it refuses."""

from dataclasses import dataclass
from typing import NamedTuple

from cuda_pitfalls.plan import Launch

_MAX_BLOCK, MAX_GRID = (1024, 1024, 64), (2**31 - 1, 65535, 65535)
MAX_THREADS = 1024
MAX_SHARED_BYTES = 48 * 1024


class Refusal(NamedTuple):
    error: str
    reason: str


@dataclass(frozen=True)
class Card:
    name: str = "H100"
    multiprocessors: int = 132
    threads_per_multiprocessor: int = 2048
    blocks_per_multiprocessor: int = 32
    shared_bytes_per_multiprocessor: int = 228 * 1024
    reserved_shared_bytes: int = 1024

    def resident_blocks(self, threads: int, shared_bytes: int = 0) -> int:
        """How many blocks run at once, if registers do not limit them further."""
        shared = max(-(-shared_bytes // 128) * 128 + self.reserved_shared_bytes, 1)
        return self.multiprocessors * min(
            self.blocks_per_multiprocessor,
            self.threads_per_multiprocessor // (-(-threads // 32) * 32),
            self.shared_bytes_per_multiprocessor // shared,
        )

    def refusal(self, launch: Launch, static_shared_bytes: int) -> Refusal | None:
        shared = static_shared_bytes + launch.shared_mem
        if reason := _invalid_shape(launch, shared):
            return Refusal("cudaErrorInvalidValue", reason)
        if launch.cooperative:
            room = self.resident_blocks(launch.threads_per_block, shared)
            if launch.block_count > room:
                return Refusal(
                    "cudaErrorCooperativeLaunchTooLarge",
                    f"a cooperative launch needs all its {launch.block_count:,} blocks running at "
                    f"once, and the {self.name} holds {room:,} blocks of this size",
                )
        return None


def _invalid_shape(launch: Launch, shared: int) -> str:
    threads = launch.threads_per_block
    for what, shape, limits in (
        ("grid", launch.grid, MAX_GRID),
        ("block", launch.block, _MAX_BLOCK),
    ):
        for axis, size, limit in zip("xyz", shape, limits, strict=True):
            if not 1 <= size <= limit:
                return f"the {what}'s {axis} size is {size:,}, and must be from 1 to {limit:,}"
    if threads > MAX_THREADS:
        sizes = " × ".join(str(size) for size in launch.block if size > 1)
        return f"a block of {sizes} is {threads:,} threads, and the limit is {MAX_THREADS:,}"
    bound = launch.kernel.module.ptx.functions[launch.kernel.symbol].max_threads
    if bound and threads > bound:
        return (
            f"a block has {threads:,} threads, and the kernel's __launch_bounds__ allows {bound:,}"
        )
    if launch.shared_mem < 0 or shared > MAX_SHARED_BYTES:
        return (
            f"a block asks for {shared:,} bytes of shared memory, and the limit is"
            f" {MAX_SHARED_BYTES:,}"
        )
    return ""
