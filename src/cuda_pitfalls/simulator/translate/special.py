"""PTX's special registers, and the table that holds a launch's shape and arguments."""

import functools

import numpy as np
from numpy.typing import NDArray

from cuda_pitfalls.simulator.state.codes import ALL_LANES, WARP_SIZE
from cuda_pitfalls.simulator.translate.ops import ARGUMENT, PRESET, Fixed, number
from cuda_pitfalls.support.rounding import round_up

# `blocks.start` fills in the first four; the rest never change for a warp of a given block shape.
_PRESET = (
    *("%ctaid.x", "%ctaid.y", "%ctaid.z", "%smid", "%tid.x", "%tid.y", "%tid.z", "%warpid"),
    *("%laneid", "%lanemask_eq", "%lanemask_lt", "%lanemask_le", "%lanemask_ge", "%lanemask_gt"),
)
_SLOT_BYTES = 4 * WARP_SIZE
FRAME_POINTER = Fixed(PRESET, 64, len(_PRESET) * _SLOT_BYTES)
PRESET_BYTES = FRAME_POINTER.value + 8 * WARP_SIZE

# The launch's table starts with these, 32 bits each. The kernel's parameters follow.
LAUNCH_VALUES = (
    *("%ntid.x", "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z"),
    *("%dynamic_smem_size", "%total_smem_size", "%nsmid", "%envreg1", "%envreg2"),
)
PARAMETERS_START = 64

REGISTERS = {
    **{name: Fixed(PRESET, 32, n * _SLOT_BYTES) for n, name in enumerate(_PRESET)},
    **{name: Fixed(ARGUMENT, 32, 4 * n, 4) for n, name in enumerate(LAUNCH_VALUES)},
    "%nwarpid": number(64, 32),
    "%gridid": number(1, 64),
    "WARP_SZ": number(WARP_SIZE, 32),
}
CLOCKS = ("%clock", "%clock64", "%globaltimer", "%globaltimer_lo")


@functools.lru_cache(maxsize=64)
def preset_registers(block: tuple[int, int, int]) -> NDArray[np.uint32]:
    """For each warp of a block, how its registers begin."""
    width, height, depth = block
    thread = np.arange(round_up(width * height * depth, WARP_SIZE)).reshape(-1, WARP_SIZE)
    bit = 1 << thread % WARP_SIZE
    values = [thread % width, thread // width % height, thread // (width * height)]
    values += [thread // WARP_SIZE, thread % WARP_SIZE, bit]
    values += [bit - 1, 2 * bit - 1, ALL_LANES - (bit - 1), ALL_LANES - (2 * bit - 1)]
    preset = np.zeros((len(thread), PRESET_BYTES // _SLOT_BYTES, WARP_SIZE), np.uint32)
    preset[:, 4 : len(_PRESET)] = np.stack(values, axis=1)
    return preset
