"""What a cubin, which is an ELF file, says about its kernels."""

import struct

_SECTION, _SYMBOL = struct.Struct("<II16xQQI20x"), struct.Struct("<I20x")
_SYMBOL_TABLE = 2
_HAS_PAYLOAD, _REGISTER_COUNT = 4, 0x2F


def register_counts(cubin: bytes) -> dict[str, int]:
    """How many registers a thread needs, by its kernel's symbol."""
    table, count, names_index = struct.unpack_from("<40xQ12xHH", cubin)
    headers = list(_SECTION.iter_unpack(cubin[table : table + count * _SECTION.size]))
    contents = [cubin[start : start + size] for _, _, start, size, _ in headers]
    symbols, attributes = [], b""
    for (name, kind, _, _, link), content in zip(headers, contents, strict=True):
        if kind == _SYMBOL_TABLE:
            symbols = [_text(contents[link], at) for (at,) in _SYMBOL.iter_unpack(content)]
        elif _text(contents[names_index], name) == ".nv.info":
            attributes = content
    counts, position = {}, 0
    while position < len(attributes):
        form, attribute, size = struct.unpack_from("<BBH", attributes, position)
        if attribute == _REGISTER_COUNT:
            symbol, registers = struct.unpack_from("<II", attributes, position + 4)
            counts[symbols[symbol]] = registers
        position += 4 + (size if form == _HAS_PAYLOAD else 0)
    return counts


def _text(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode(errors="replace")
