"""What a cubin says about its kernels."""

import struct
from collections.abc import Callable

from cuda_pitfalls.compiler import elf

_HAS_PAYLOAD, _REGISTER_COUNT = 4, 0x2F


class Cubin:
    """`in_module` gives the module's name for one of the cubin's symbols."""

    def __init__(self, code: bytes, in_module: Callable[[str], str]) -> None:
        self.code, self.in_module = code, in_module
        self.registers = {in_module(name): count for name, count in _register_counts(code).items()}
        self._symbols = {in_module(each.name): each.name for each in elf.read(code)[1]}

    def symbol(self, in_module: str) -> str:
        return self._symbols.get(in_module, in_module)


def _register_counts(cubin: bytes) -> dict[str, int]:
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
