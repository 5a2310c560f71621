"""The sections and symbols of an ELF file, such as a cubin."""

import struct
from typing import NamedTuple

_SECTION, _SYMBOL = struct.Struct("<II16xQQI20x"), struct.Struct("<IBxHQQ")
_SYMBOL_TABLE, _FUNCTION = 2, 2


class Section(NamedTuple):
    name: str
    content: bytes


class ElfSymbol(NamedTuple):
    name: str
    is_function: bool
    section: int
    start: int
    size: int


def read(file: bytes) -> tuple[list[Section], list[ElfSymbol]]:
    table, count, names = struct.unpack_from("<40xQ12xHH", file)
    headers = list(_SECTION.iter_unpack(file[table : table + count * _SECTION.size]))
    contents = [file[start : start + size] for _, _, start, size, _ in headers]
    sections, symbols = [], []
    for (name, kind, _, _, link), content in zip(headers, contents, strict=True):
        sections.append(Section(_text(contents[names], name), content))
        if kind == _SYMBOL_TABLE:
            symbols = [
                ElfSymbol(_text(contents[link], at), flags & 15 == _FUNCTION, *place)
                for at, flags, *place in _SYMBOL.iter_unpack(content)
            ]
    return sections, symbols


def _text(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode(errors="replace")
