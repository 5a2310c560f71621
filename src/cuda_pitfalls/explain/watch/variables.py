"""What one thread's variables hold after each of its steps, by their names in the source."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from cuda_pitfalls.compiler.debug_info import CType, Declared
from cuda_pitfalls.device.footage import MOST_BEATS, Footage
from cuda_pitfalls.explain.watch import declarations, retracing, values
from cuda_pitfalls.explain.watch.narration import verb_of
from cuda_pitfalls.explain.watch.reel import steps_of
from cuda_pitfalls.explain.watch.retracing import UNKNOWN, Activation, Beat, Retracing, Value
from cuda_pitfalls.simulator.naming import Names
from cuda_pitfalls.simulator.state import codes, film
from cuda_pitfalls.simulator.translate import ops
from cuda_pitfalls.simulator.translate.ops import Op, Register
from cuda_pitfalls.simulator.translate.symbols import region_of

NOT_KEPT, GARBAGE = "not kept by the compiler", "garbage, from an unset value"
_TOO_LONG = f"not followed past {MOST_BEATS:,} instructions"
_KEPT_BYTES = 256  # of an array or a struct


class View(NamedTuple):
    step: int
    variables: list[tuple[str, str]]
    access: str  # the one that it made in this step, with the value


@dataclass
class _Call:
    activation: Activation
    function: declarations.Function
    last: Op | None = None
    held: dict[int, Value] = field(default_factory=dict)


# A variable's bytes, and a zero for each that is unset; or the words that stand for them.
_Held = tuple[bytes, bytes] | str
_Reading = tuple[Declared, _Held]


def follow(names: Names, thread: int, footage: Footage) -> list[View]:
    return _Follower(names, thread, footage).views()


class _Follower:
    def __init__(self, names: Names, thread: int, footage: Footage) -> None:
        self._names, self._footage, self._thread = names, footage, thread
        self._retracing = Retracing(names, thread, footage)
        routines = self._retracing.written.routines
        self._function = functools.cache(
            lambda name: declarations.of(names, name, routines[name], footage.arguments)
        )
        self._calls: list[_Call] = []
        self._memory: dict[tuple[int, int], tuple[bytearray, bytearray]] = {}
        self._readings: dict[int, list[_Reading]] = {}
        self._accesses: dict[int, Beat] = {}

    def views(self) -> list[View]:
        is_over, steps = self._retrace(), steps_of(self._footage).tolist()
        text = functools.cache(self._text)
        found = [
            View(
                steps[shot],
                [*filter(_tells, ((each.name, text(each.type, held)) for each, held in readings))],
                self._access(self._accesses[shot]) if shot in self._accesses else "",
            )
            for shot, readings in self._readings.items()
        ]
        if not is_over and len(self._footage.beats) == MOST_BEATS:
            found[-1] = View(found[-1].step, [("…", _TOO_LONG)], "")
        return found

    def _retrace(self) -> bool:
        """Returns whether the thread came to its end."""
        stack, calls, kinds = self._retracing.stack, self._calls, self._footage.shots["kind"]
        shot, place, is_due, in_gap, written = -1, None, False, False, list[Register]()
        for op, beat in self._retracing.ops():
            if len(stack) > len(calls):
                calls.append(_Call(stack[-1], self._function(stack[-1].function)))
                written = stack[-1].routine.inputs
            elif len(stack) < len(calls):
                calls.pop()
                written = stack[-1].routine.ops[stack[-1].at - 1].registers_written()
            call = calls[-1]
            for register in written:
                for number in call.function.named.get(register, ()):
                    call.held[number] = call.activation.registers.get(register, UNKNOWN)
            written = op.registers_written()
            # A step is over once its thread leaves the line, or begins another.
            if is_due and (beat.shot != shot if beat else not in_gap and self._leaves(op, place)):
                self._readings[shot], is_due = list(self._read()), False
            if beat:
                shot, place, is_due, call.last = beat.shot, beat.row.place, True, op
                in_gap = kinds[shot] == film.GAP
                self._take(op, beat, in_gap)
            elif op.kind == ops.CALL:
                call.last = op
        if is_due:
            self._readings[shot] = list(self._read())
        return bool(calls and calls[-1].last and calls[-1].last.kind == codes.EXIT)

    def _leaves(self, op: Op, place: ops.Place | None) -> bool:
        if op.kind == ops.CALL and self._function(op.name).is_own:
            return True
        if op.kind == ops.RETURN:
            return self._calls[-1].function.is_own
        return op.place not in (place, None)

    def _take(self, op: Op, beat: Beat, in_gap: bool) -> None:
        if op.kind == codes.ENTER_FRAME:
            frame = retracing.frame_of(beat.ins[0].bits)
            self._memory = {key: held for key, held in self._memory.items() if key[1] < frame}
        if not op.touches_memory:
            return
        address = beat.ins[0].bits + op.offset
        space, index = region_of(address)
        if space != codes.LOCAL:
            if not in_gap and space != codes.PARAMETER:
                self._accesses.setdefault(beat.shot, beat)
        elif op.kind == codes.STORE and index < len(areas := self._names.program.symbols.local):
            at = address % (1 << codes.OWNER_SHIFT) - areas[index].offset
            if 0 <= at < _KEPT_BYTES:
                raw, is_set = self._bytes_of(index, retracing.frame_of(address))
                raw[at : at + op.width] = beat.ins[1].bits.to_bytes(8, "little")[: op.width]
                is_set[at : at + op.width] = bytes([not beat.ins[1].is_unset]) * op.width

    def _bytes_of(self, region: int, frame: int) -> tuple[bytearray, bytearray]:
        if (region, frame) not in self._memory:
            self._memory[region, frame] = bytearray(_KEPT_BYTES + 8), bytearray(_KEPT_BYTES + 8)
        return self._memory[region, frame]

    def _read(self) -> Iterator[_Reading]:
        """Those of the innermost function of the learner's, in the order of their declarations."""
        call = next((each for each in reversed(self._calls) if each.function.is_own), None)
        if not (call and (op := call.last)):
            return
        found: list[_Reading] = []
        for number, (declared, serials, first, is_kept) in enumerate(call.function.variables):
            if op.serial not in serials:
                if op.serial >= serials.stop:  # the next pass of a loop has it anew
                    call.held.pop(number, None)
            elif value := call.held.get(number):
                found.append((declared, GARBAGE if value.is_unset else _as_bytes(value)))
            elif declared.line <= (op.line or 0):
                missing = values.UNSET if is_kept else NOT_KEPT
                found.append((declared, (first, b"\1" * len(first)) if first else missing))
        for region, _ in op.living:
            area = self._names.program.symbols.local[region]
            if 0 < area.line <= (op.line or 0) and area.name:
                raw, is_set = self._bytes_of(region, call.activation.frame)
                found.append(
                    (Declared(area.name, area.type, area.line), (bytes(raw), bytes(is_set)))
                )
        yield from sorted(found, key=lambda each: each[0].line)

    def _text(self, c_type: CType, held: _Held) -> str:
        return held if isinstance(held, str) else values.text_of(*held, c_type, self._names)

    def _access(self, beat: Beat) -> str:
        op, lane = beat.row, self._thread % codes.WARP_SIZE
        if not (cell := self._names.cell(int(self._footage.shots["addresses"][beat.shot, lane]))):
            return ""
        if cell.space != codes.HEAP and not 0 <= cell.offset < cell.size:
            return f"{verb_of(op)} {cell}, out of bounds"
        c_type = cell.element
        if c_type.size != op.width:
            c_type = c_type.member_at(cell.offset)[1]
        if c_type.size != op.width or (op.is_float and c_type.kind != "f"):  # the pointer was cast
            c_type = CType("", "f" * op.is_float, op.width)
        value = beat.ins[1] if op.kind == codes.STORE else beat.outs[0]
        text = values.text_of(*_as_bytes(value), c_type, self._names)
        link = ", and finds" if op.kind == codes.ATOMIC else ":"
        return f"{verb_of(op)} {cell.with_member}{link} {text}"


def _tells(variable: tuple[str, str]) -> bool:
    """An array is named after its parameter, which so points to itself."""
    return variable[1] != f"→ {variable[0]}[0]"


def _as_bytes(value: Value) -> tuple[bytes, bytes]:
    return value.bits.to_bytes(8, "little"), bytes([not value.is_unset]) * 8
