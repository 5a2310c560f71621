"""How much memory a resident block takes. Python reserves it; `blocks.lay_out` divides it."""

from cuda_pitfalls.simulator.state.codes import SLOT_SHIFT, WARP_SIZE
from cuda_pitfalls.simulator.state.records import Block, Knowledge, Warp

BLOCK_BYTES, _WARP_BYTES = Block.stride + 63 & -64, Warp.stride


def block_head_bytes(warps: int) -> int:
    return BLOCK_BYTES + warps * _WARP_BYTES


def register_file_bytes(register_bytes: int) -> int:
    """The registers, their unset bits, and a byte of origin for each."""
    return 2 * register_bytes + (register_bytes >> SLOT_SHIFT) + 63 & -64


def slot_bytes(warps: int, register_bytes: int, stack: int, shared: int, history: int) -> int:
    per_warp = register_file_bytes(register_bytes) + Knowledge.stride + 3 * WARP_SIZE * stack
    return block_head_bytes(warps) + 3 * shared + history + warps * per_warp
