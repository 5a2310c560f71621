"""The stack that each function takes on a GPU. A cubin has it only in the function's code."""

import struct

from cuda_pitfalls.compiler import elf
from cuda_pitfalls.compiler.module import Entry

# From Volta on: the operation, the register that it writes, the one that it reads, and a number.
_INSTRUCTION = struct.Struct("<HBBi8x")
_ADD_A_NUMBER, _STACK_POINTER = (0x7810, 0x7836), 1


def frame_sizes(kernel: Entry, architecture: int) -> dict[str, int]:
    """In bytes, by symbol: of the kernel, and of what it calls that was not inlined."""
    cubin = kernel.module.cubin(architecture, kernel.symbol)
    (sections, symbols), own = elf.read(cubin.code), cubin.symbol(kernel.symbol)
    bodies = {
        cubin.in_module(name.removeprefix(f"${own}$")): (section, start, start + size)
        for name, is_function, section, start, size in symbols
        if is_function and size and not name.removeprefix(f"${own}$").startswith("$")
    }
    # Unless they are relocatable, the functions that a kernel calls lie at the end of its own code.
    section, start, end = bodies.pop(kernel.symbol)
    end = min([end, *(begins for inside, begins, _ in bodies.values() if inside == section)])
    bodies[kernel.symbol] = section, start, end
    return {
        name: _frame(sections[n].content[start:end]) for name, (n, start, end) in bodies.items()
    }


def _frame(body: bytes) -> int:
    steps = (
        -number
        for operation, written, read, number in _INSTRUCTION.iter_unpack(body)
        if operation in _ADD_A_NUMBER and written == read == _STACK_POINTER
    )
    return max(steps, default=0)
