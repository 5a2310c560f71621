"""What a guest tells its judge: JSON and raw bytes, from which no code can be made to run."""

import ctypes
import json
import numbers
import operator
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from cuda_pitfalls.hosts import placing
from cuda_pitfalls.hosts.cupy.api.kernels import Passed
from cuda_pitfalls.hosts.host import Address
from cuda_pitfalls.work.plan import Array

_MOST_TEXT_BYTES, _MOST_RAW_BYTES = 2**25, 2**31
_LONGEST_SHOWN = 200


class Held(NamedTuple):
    """Something that the judge holds: a kernel or a device array."""

    number: int
    detail: Any  # the shared memory that the kernel is allowed, or the pointer's offset


class Writer:
    """For one run. Views of one array arrive as views of one array, as a launch needs them."""

    def __init__(self, pipe: Connection, held_as: Callable[[Any], Held | None]) -> None:
        self._pipe, self._held_as = pipe, held_as
        self.views: dict[object, Array] = {}  # they keep their owners, and so the owners' `id`s

    def send(self, value: Any, shares_memory: bool = False) -> None:
        self._raw, self._shares_memory = list[bytes](), shares_memory
        text = json.dumps([self._written(value), len(self._raw)])
        for each in (text.encode(), *self._raw):
            self._pipe.send_bytes(each)

    def _written(self, value: Any) -> Any:
        kind, *parts = self._parts(value)
        return [kind, *map(self._written, parts)] if kind else parts[0]

    def _parts(self, value: Any) -> tuple[Any, ...]:
        """Its kind, or "" if JSON has that; and what it is made of."""
        if held := self._held_as(value):
            return "held", *held
        match value:
            case np.generic():
                return "scalar", np.array(value)
            case None | bool() | int() | float() | str():
                return "", value
            case bytes():
                self._raw.append(value)
                return "bytes", len(self._raw) - 1
            case np.ndarray():
                return self._array(np.asarray(value))
            case np.dtype():
                return "dtype", "O" if value.hasobject else dtype_to_descr(value)
            case type() if not np.dtype(value).hasobject:
                return self._parts(np.dtype(value))
            case Address():
                return "address", value.value
            case Passed():
                return "passed", *value
            case tuple():
                return "tuple", *value
            case list() | range():
                return "list", *value
            case Mapping():
                return "dict", *value.items()
            case complex():
                return "complex", value.real, value.imag
            case _ if hasattr(type(value), "__index__") and type(value).__module__ != "cupy":
                return "", operator.index(value)
            case numbers.Real():
                return "", float(value)
        kind = type(value)
        return "other", kind.__module__, kind.__name__, repr(value)[:_LONGEST_SHOWN]

    def _array(self, array: Array) -> tuple[Any, ...]:
        if array.dtype.hasobject or not array.nbytes:
            return "blank", array.shape, array.dtype
        owner = placing.owner_of(array)
        first, end = byte_bounds(array)
        start, stop = byte_bounds(owner)
        if is_shared := self._shares_memory and start <= first and end <= stop:
            self.views[array.ctypes.data, array.shape, array.strides, array.dtype] = array
        else:
            array = np.array(array, order="K")
            start, stop = first, end = byte_bounds(array)
        content = ctypes.string_at(first, end - first)
        layout = array.shape, array.dtype, array.ctypes.data - start, array.strides
        return "array", id(owner) * is_shared, stop - start, first - start, content, *layout


class Reader:
    """For one run. What is not as a `Writer` makes it raises some Exception."""

    def __init__(self, pipe: Connection, held: Callable[[Held], Any]) -> None:
        self._pipe, self._raw, self._owners = pipe, list[bytes](), dict[int, Array]()
        self._makers: dict[str, Callable[..., Any]] = {
            "held": lambda *parts: held(Held(*parts)),
            "scalar": lambda array: array[()],
            "bytes": lambda number: self._raw[number],
            "array": self._array,
            "blank": np.zeros,
            "dtype": descr_to_dtype,
            "address": Address,
            "passed": Passed,
            "tuple": lambda *items: items,
            "list": lambda *items: list(items),
            "dict": lambda *items: dict(items),
            "complex": complex,
            "other": _stand_in,
        }

    def receive(self) -> Any:
        written, count = json.loads(self._pipe.recv_bytes(_MOST_TEXT_BYTES))
        self._raw = [self._pipe.recv_bytes(_MOST_RAW_BYTES) for _ in range(count)]
        return self._made(written)

    def _made(self, written: Any) -> Any:
        if not isinstance(written, list):
            return written
        return self._makers[written[0]](*map(self._made, written[1:]))

    def _array(self, owner: int, size: int, first: int, content: bytes, *layout: Any) -> Array:
        shape, dtype, offset, strides = layout
        if not owner or owner not in self._owners:
            self._owners[owner] = np.zeros(operator.index(size), np.uint8)
        whole = self._owners[owner]
        whole[first : first + len(content)] = np.frombuffer(content, np.uint8)
        if np.dtype(dtype).hasobject:
            raise TypeError("Bytes cannot be objects.")
        array: Array = np.ndarray(shape, dtype, whole, offset, strides)
        (low, high), (start, stop) = byte_bounds(array), byte_bounds(whole)
        if not start <= low <= high <= stop:  # NumPy's own test can overflow
            raise ValueError("The view reaches outside its array.")
        return array


def _stand_in(module: str, name: str, shown: str) -> object:
    """For what no call takes, so that the refusal names it as the lab's does."""
    return type(name, (), {"__module__": str(module), "__repr__": lambda _: str(shown)})()
