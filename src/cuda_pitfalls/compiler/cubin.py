"""What a cubin says about its kernels."""

import struct

from cuda_pitfalls.compiler import elf

_HAS_PAYLOAD, _REGISTER_COUNT = 4, 0x2F


def register_counts(cubin: bytes) -> dict[str, int]:
    """How many registers a thread needs, by its kernel's symbol."""
    sections, symbols = elf.read(cubin)
    attributes = dict(sections).get(".nv.info", b"")
    counts, position = {}, 0
    while position < len(attributes):
        form, attribute, size = struct.unpack_from("<BBH", attributes, position)
        if attribute == _REGISTER_COUNT:
            symbol, registers = struct.unpack_from("<II", attributes, position + 4)
            counts[symbols[symbol].name] = registers
        position += 4 + (size if form == _HAS_PAYLOAD else 0)
    return counts
