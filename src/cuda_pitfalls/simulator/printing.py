"""`printf` in a kernel."""

import ctypes
import re
import struct
from collections.abc import Iterator

import numpy as np

from cuda_pitfalls.simulator.machine import core
from cuda_pitfalls.simulator.native.pointers import I64, U32, Cells
from cuda_pitfalls.simulator.state import accesses, codes
from cuda_pitfalls.simulator.state.records import Machine
from cuda_pitfalls.work.calls import Place
from cuda_pitfalls.work.plan import Launch

_CONVERSION = re.compile(
    r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diouxXcspeEfFgGaA%])"
)
_BYTES = "latin-1"  # a character for each byte, since C counts widths in bytes
_LONGEST = 4096  # of a string, and of a field


def lanes_in(mask: int) -> Iterator[int]:
    return (lane for lane in range(codes.WARP_SIZE) if mask >> lane & 1)


def read_memory(m: Machine, lane: int, address: int, size: int) -> tuple[bytes, bytes]:
    """Up to `size` bytes as a lane of the stopped warp sees them, and which bits are set."""
    access, status = accesses.begin(m, m.stopped_pc, 1), m.status
    access.lanes = 1 << lane
    access.addresses[lane] = address
    m.status = codes.LOCATING
    core.advance()(m.address)
    m.status = status
    if not access.lanes:
        return b"", b""
    offset = access.offsets[lane]
    at = access.base + lane * access.lane_stride + offset
    size = min(size, access.region.size - offset)
    if access.space == codes.LOCAL:
        size = min(size, m.warp.locals + (lane + 1) * m.stack_bytes - at)
    set_bits = ctypes.string_at(at + access.set_plane, size) if access.set_plane else b""
    return ctypes.string_at(at, size), set_bits


def read_string(m: Machine, lane: int, address: int, encoding: str = "utf-8") -> str:
    content, _ = read_memory(m, lane, address, _LONGEST)
    return content.partition(b"\0")[0].decode(encoding, "replace")


def _operand(m: Machine, place: int, lane: int, cells: type[Cells] = I64) -> int:
    offset = m.rows[m.stopped_pc].operands[place]
    return cells(offset + (m.constants if offset < 0 else m.warp.registers))[lane]


def failed_asserts(m: Machine, launch: Launch, place: Place | None) -> bytes:
    """What CUDA says for each lane of the warp that an assert has stopped."""
    lines = []
    for lane in lanes_in(m.stopped_lanes):
        condition, file, function = (read_string(m, lane, _operand(m, n, lane)) for n in (0, 1, 3))
        line = _operand(m, 2, lane, U32)
        if place and place.line == line:  # newer C libraries give the name of the build's own copy
            file = place.file or launch.kernel.module.source.file_name
        numbers = divmod(m.warp.first_thread + lane, launch.thread_span)
        block, thread = (
            ",".join(str(each) for each in np.unravel_index(number, shape, order="F"))
            for number, shape in zip(numbers, (launch.grid, launch.block), strict=True)
        )
        lines.append(
            f"{file}:{line}: {function}: block: [{block}], thread: [{thread}]"
            f" Assertion `{condition}` failed.\n"
        )
    return "".join(lines).encode()


class Printing:
    """The call that one lane of the stopped warp is making."""

    def __init__(self, m: Machine, lane: int) -> None:
        self._machine, self._lane, self._position = m, lane, 0
        self.used_unset_value = False
        template, values = _operand(m, 0, lane), _operand(m, 1, lane)
        self._values, self._set_bits = read_memory(m, lane, values, 32 * 8)
        text = _CONVERSION.sub(self._convert, read_string(m, lane, template, _BYTES))
        self.output = text.encode(_BYTES)

    def _next(self, code: str) -> bytes:
        size = struct.calcsize(code)
        start = self._position + -self._position % size
        self._position = start + size
        self.used_unset_value |= bool(self._set_bits[start : self._position].strip(b"\xff"))
        return self._values[start : self._position].ljust(size, b"\0")

    def _size(self, written: str) -> int:
        size = (
            int.from_bytes(self._next("i"), "little", signed=True)
            if written == "*"
            else int(written[:9] or 0)
        )
        return max(min(size, _LONGEST), -_LONGEST)

    def _convert(self, found: re.Match[str]) -> str:
        flags, written_width, written_precision, length, letter = found.groups()
        if letter == "%":
            return "%"
        width = self._size(written_width)
        precision = -1 if written_precision is None else self._size(written_precision)
        value: object
        if letter in "eEfFgGaA":
            (value,) = struct.unpack("d", self._next("d"))
            if letter in "aA":
                value, letter, precision = re.sub(r"\.?0*p", "p", float.hex(value)), "s", -1
        else:
            raw = self._next("q" if letter in "sp" or length in ("l", "ll", "z", "j", "t") else "i")
            kept = {"h": 2, "hh": 1}.get(length, 1 if letter == "c" else 8)
            value = number = int.from_bytes(raw[:kept], "little", signed=letter in "dis")
            if letter == "s":
                value = (
                    read_string(self._machine, self._lane, number, _BYTES) if number else "(null)"
                )
            elif letter == "p":
                value, letter = hex(number) if number else "(nil)", "s"
        digits = f".{precision}" if precision >= 0 else ""
        text = f"%{flags}{width or ''}{digits}{letter}" % value  # a negative width is the flag "-"
        return text.replace("0o", "0") if letter == "o" else text
