"""What to say when the host reads unset bytes: a finding if that is surely a use, or a note."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuda_pitfalls.compiler.debug_info import UNKNOWN
from cuda_pitfalls.device.accounts import why_unset
from cuda_pitfalls.device.allocations import Allocation
from cuda_pitfalls.device.context import Context
from cuda_pitfalls.device.moving import Download
from cuda_pitfalls.work.calls import Call, Place, call_text, line_text
from cuda_pitfalls.work.findings import Finding, at_place
from cuda_pitfalls.work.plan import Array

_WIDEST_NUMBER = 8
_PAST_PADDING = 16  # so many unset bytes in a row are no padding


class UnsetRead(NamedTuple):
    place: Place | None
    address: int
    origin: int  # the address of the same bytes before the host copied them
    is_unset: Array  # per byte
    is_by_library: bool  # such as memcmp, printf or fwrite
    allocated_at: Place | None  # for an origin from malloc or new

    @property
    def is_of_a_number(self) -> bool:
        size = len(self.is_unset)
        return not self.is_by_library and size <= _WIDEST_NUMBER and bool(self.is_unset.all())


class _Source(NamedTuple):
    allocation: Allocation
    offset: int | None  # of the read's first byte; not known after a copy in rows
    download: Call | None


def judge(context: Context, downloads: Sequence[Download], read: UnsetRead) -> Finding | str | None:
    line = line_text(read.place)
    if not (source := _source_of(context, downloads, read)):
        if not read.is_of_a_number:
            return None
        what = f"the array from {line_text(read.allocated_at)}" if read.allocated_at else "memory"
        return (
            f"At {line} the host read a part of {what} that nothing had set. Here that holds"
            " garbage, though elsewhere it may be zero by luck."
        )
    allocation, offset, download = source
    element, is_unset, size = allocation.element or UNKNOWN, read.is_unset, len(read.is_unset)
    if offset is not None and element.data_bytes:
        is_data = np.roll(np.frombuffer(element.data_bytes, np.uint8) != 0, -offset)
        is_unset = is_unset & np.resize(is_data, size)
    if not is_unset.any():
        return None
    byte = -1 if offset is None else offset + int(is_unset.argmax())
    member = f" (in `{name[1:]}`)" if byte >= 0 and (name := element.member_at(byte)[0]) else ""
    what = f"{f'byte {byte:,}' if byte >= 0 else 'a byte'}{member} of {allocation.described}"
    holds_numbers = element.kind not in ("", "V")
    if read.is_by_library:
        is_all = size >= max(_PAST_PADDING, element.size) and read.is_unset.all()
        is_use = is_all or (holds_numbers and not allocation.pitch)
    else:
        is_use = read.is_of_a_number or (holds_numbers and size == element.size)
    if is_use:
        message = f"the host used garbage at {line}: {what}."
        if download:
            message += f" {call_text(download)} brought it from the device, where it was unset."
        return at_place("uninitialized", read.place, f"{message} {why_unset(allocation, byte)}")
    if read.is_by_library:
        return f"At {line} the host compared, printed or saved unset bytes, such as {what}."
    if not element.kind or allocation.was_copied_unset:  # of no known type, they may be padding
        return None
    allocation.was_copied_unset = True
    return (
        f"At {line} the host copied a struct with unset bytes, such as {what}. That is no fault,"
        " but it was not checked whether the copy's unset members are used."
    )


def _source_of(context: Context, downloads: Sequence[Download], read: UnsetRead) -> _Source | None:
    first = int(read.is_unset.argmax())
    for address in (read.address, read.origin):
        for addresses, end, call in reversed(downloads):
            if address + first in addresses and end.allocation:
                offset = end.box.offset + address - addresses.start
                return _Source(end.allocation, offset if len(end.shape) == 1 else None, call)
    for address in (read.origin, read.address):
        if allocation := context.allocations.at(address + first):
            return _Source(allocation, address - allocation.address, None)
    return None
