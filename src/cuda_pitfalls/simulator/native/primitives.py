"""Bit scans, work on all lanes at once, raw copies, and calls by address.

Python has no way to spell a `@primitive` quickly, so `intrinsics` gives each its machine code.
"""

import ctypes

from cuda_pitfalls.simulator.native.marks import inline, primitive
from cuda_pitfalls.simulator.native.pointers import I64, U8, U16, U32
from cuda_pitfalls.simulator.native.words import LANES, Words

_UNSIGNED = 1 << 64
_Handler = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 4)


@primitive
def first_lane(lanes: int) -> int:
    """64 if there is none."""
    return (lanes & -lanes).bit_length() - 1 if lanes else 64


@primitive
def last_lane(lanes: int) -> int:
    """-1 if there is none."""
    return (lanes % _UNSIGNED).bit_length() - 1


@primitive
def count_lanes(lanes: int) -> int:
    return (lanes % _UNSIGNED).bit_count()


@primitive
def spread(value: int) -> Words:
    return Words(value for _ in range(LANES))


@primitive
def lane_numbers() -> Words:
    return Words(range(LANES))


@primitive
def of_next_lanes(words: Words) -> Words:
    """The last lane keeps its own."""
    return Words([*words.values[1:], words.values[-1]])


@primitive
def only(lanes: int, words: Words) -> Words:
    """Other lanes get 0."""
    return Words(words[lane] if lanes >> lane & 1 else 0 for lane in range(LANES))


@primitive
def within(words: Words, low: int, count: int) -> int:
    """The lanes whose value is one of the `count` from `low` on."""
    return sum(((words[n] - low) % _UNSIGNED < count % _UNSIGNED) << n for n in range(LANES))


@primitive
def load_lanes(address: int, width: int, lanes: int) -> Words:
    """`width` must be spelled in digits. Other lanes touch no memory, and get 0."""
    return Words(peek(address + n * width, width) if lanes >> n & 1 else 0 for n in range(LANES))


@primitive
def gather(addresses: Words, lanes: int) -> Words:
    """The word at each. Other lanes touch no memory, and get 0."""
    return Words(I64(addresses[n])[0] if lanes >> n & 1 else 0 for n in range(LANES))


@primitive
def store_lanes(address: int, width: int, lanes: int, words: Words) -> None:
    for lane in range(LANES):
        if lanes >> lane & 1:
            poke(address + lane * width, width, words[lane])


@primitive
def prefetch(address: int) -> None:
    """A hint for the CPU's caches. Any address will do."""


@primitive
def copy(to: int, source: int, size: int) -> None:
    ctypes.memmove(to, source, size)


@primitive
def fill(to: int, byte: int, size: int) -> None:
    ctypes.memset(to, byte & 0xFF, size)


@primitive
def call(function: int, first: int, second: int, third: int, fourth: int) -> int:
    return int(_Handler(function)(first, second, third, fourth))


@inline
def words_in(values: I64) -> Words:
    return load_lanes(values.address, 8, -1)


@inline
def lanes_within(values: I64, low: int, count: int) -> int:
    return within(words_in(values), low, count)


@inline
def lanes_equal(values: I64, value: int) -> int:
    return words_in(values) == value


@inline
def lanes_like_next(values: I64) -> int:
    """The lanes whose next lane has the same value."""
    return (of_next_lanes(words_in(values)) == words_in(values)) & (1 << LANES - 1) - 1


@inline
def set_lanes(values: I64, lanes: int, value: int) -> None:
    changes = only(lanes, words_in(values) ^ value)
    store_lanes(values.address, 8, -1, words_in(values) ^ changes)


@inline
def peek(address: int, width: int) -> int:
    if width == 4:
        return U32(address)[0]
    if width == 8:
        return I64(address)[0]
    return U16(address)[0] if width == 2 else U8(address)[0]


@inline
def poke(address: int, width: int, value: int) -> None:
    if width == 4:
        U32(address)[0] = value
    elif width == 8:
        I64(address)[0] = value
    elif width == 2:
        U16(address)[0] = value
    else:
        U8(address)[0] = value


@inline
def peek_lanes(address: int, width: int, lanes: int) -> Words:
    if width == 4:
        return load_lanes(address, 4, lanes)
    if width == 8:
        return load_lanes(address, 8, lanes)
    return load_lanes(address, 2, lanes) if width == 2 else load_lanes(address, 1, lanes)


@inline
def poke_lanes(address: int, width: int, lanes: int, words: Words) -> None:
    if width == 4:
        store_lanes(address, 4, lanes, words)
    elif width == 8:
        store_lanes(address, 8, lanes, words)
    elif width == 2:
        store_lanes(address, 2, lanes, words)
    else:
        store_lanes(address, 1, lanes, words)


@inline
def ones(width: int) -> int:
    """Every bit of `width` bytes."""
    return -1 if width >= 8 else (1 << 8 * width) - 1


@inline
def scramble(value: int) -> int:
    value = (value ^ (value >> 31)) * 0x2545F4914F6CDD1D
    value = (value ^ (value >> 29)) * 0x5851F42D4C957F2D
    return value ^ (value >> 32)
