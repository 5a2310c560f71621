"""The stack that each function takes on a GPU. A cubin has it only in the function's code."""

import struct

from cuda_pitfalls.compiler.module import Entry

_SECTION, _SYMBOL = struct.Struct("<4xI16xQQI20x"), struct.Struct("<IBxHQQ")
_SYMBOL_TABLE, _FUNCTION = 2, 2
# From Volta on: the operation, the register that it writes, the one that it reads, and a number.
_INSTRUCTION = struct.Struct("<HBBi8x")
_ADD_A_NUMBER, _STACK_POINTER = (0x7810, 0x7836), 1


def frame_sizes(kernel: Entry, architecture: int) -> dict[str, int]:
    """In bytes, by symbol: of the kernel, and of what it calls that was not inlined."""
    cubin = kernel.module.cubin(architecture)
    code, own = cubin.code, cubin.symbol(kernel.symbol)
    table, count = struct.unpack_from("<40xQ12xH", code)
    headers = list(_SECTION.iter_unpack(code[table : table + count * _SECTION.size]))
    contents = [code[start : start + size] for _, start, size, _ in headers]
    index = next(n for n, header in enumerate(headers) if header[0] == _SYMBOL_TABLE)
    names, bodies = contents[headers[index][-1]], {}
    for at, kind, section, start, size in _SYMBOL.iter_unpack(contents[index]):
        name = names[at : names.index(0, at)].decode(errors="replace")
        if kind & 15 == _FUNCTION and (name == own or name.startswith(f"${own}$")):
            bodies[name.removeprefix(f"${own}$")] = section, start, start + size
    # The functions that a kernel calls lie within its own code, at the end.
    section, start, end = bodies.pop(own)
    end = min([end, *(begins for _, begins, _ in bodies.values())])
    bodies[kernel.symbol] = section, start, end
    return {name: _frame(contents[n][start:end]) for name, (n, start, end) in bodies.items()}


def _frame(body: bytes) -> int:
    steps = (
        -number
        for operation, written, read, number in _INSTRUCTION.iter_unpack(body)
        if operation in _ADD_A_NUMBER and written == read == _STACK_POINTER
    )
    return max(steps, default=0)
