"""Checks a call against the kernel's parameters, which neither CUDA nor CuPy does."""

import numbers
import operator
from typing import Any

import numpy as np

from cuda_pitfalls.compiler.debug_info import CType
from cuda_pitfalls.compiler.module import Entry, Parameter
from cuda_pitfalls.support.errors import ArgumentError
from cuda_pitfalls.support.phrases import counted
from cuda_pitfalls.work.plan import Array, Shape

_NUMBER_KINDS = ("b", "i", "u", "f")


def as_whole_number(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        hint = " Use // to divide." if isinstance(value, float) else ""
        raise ArgumentError(f"{what} must be a whole number, not {value!r:.60}.{hint}") from None


def as_shape(value: Any, what: str) -> Shape:
    sizes = list(value) if isinstance(value, tuple | list) or np.ndim(value) == 1 else [value]
    if not 1 <= len(sizes) <= 3:
        raise ArgumentError(f"The {what} must have one to three sizes, not {len(sizes)}.")
    x, y, z, *_ = (as_whole_number(size, f"Each size of the {what}") for size in (*sizes, 1, 1))
    return x, y, z


def signature(kernel: Entry) -> str:
    listed = ", ".join(f"{each.type.name} {each.name}" for each in kernel.parameters)
    return f"{kernel.name}({listed})"


def check_count(kernel: Entry, args: Any) -> None:
    if not isinstance(args, tuple | list):
        raise ArgumentError(
            f"The arguments must be a tuple or a list, not {type(args).__name__}. "
            "A single one is written (x,)."
        )
    if len(args) != len(kernel.parameters):
        wanted = counted(len(kernel.parameters), "argument")
        raise ArgumentError(f"{signature(kernel)} takes {wanted}, and got {len(args)}.")


def _dtype_of(c_type: CType) -> np.dtype[Any] | None:
    is_number = c_type.kind in _NUMBER_KINDS and c_type.size <= 8
    return np.dtype(f"{c_type.kind}{c_type.size}") if is_number else None


def _fits(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Signedness does not matter."""
    same_kind = (given.kind == "f") == (wanted.kind == "f") and given.kind in _NUMBER_KINDS
    return same_kind and given.itemsize == wanted.itemsize


def check_elements(array: Array, element: CType | None, what: str) -> None:
    wanted, given = _dtype_of(element) if element else None, array.dtype
    is_raw = given.kind in "VS" or given == np.uint8
    if wanted and not is_raw and not _fits(given, wanted):
        raise ArgumentError(
            f"{what} needs an array of {wanted}, and got one of {given}. "
            f"Convert it with .astype(np.{wanted})."
        )


def as_seen(parameter: Parameter, raw: bytes) -> Any:
    """The number that the kernel finds in these bytes; "" if the parameter is no number."""
    wanted = _dtype_of(parameter.type)
    return np.frombuffer(raw.ljust(8, b"\0"), wanted)[0] if wanted else ""


def mismatch(parameter: Parameter, given: Array) -> str:
    """What goes wrong if `given` is passed unchecked, if anything does."""
    wanted = _dtype_of(parameter.type.target or parameter.type)
    if wanted is None or _fits(given.dtype, wanted):
        return ""
    if parameter.type.kind == "P":
        return (
            f"{describe(parameter)} points to an array of {given.dtype}, whose bytes the kernel"
            f" takes for {wanted}."
        )
    seen = as_seen(parameter, given.tobytes())
    if given.dtype.kind == wanted.kind == "i" and seen == given:
        return ""  # the low bytes of a small integer are that integer
    return (
        f"{describe(parameter)} was passed the {given.dtype} {given}, whose bytes the kernel takes"
        f" for the {wanted} {seen}."
    )


def check_storable(array: Array, what: str) -> None:
    if array.dtype.hasobject or array.dtype.kind in "UTMm":
        raise ArgumentError(f"{what} is an array of {array.dtype}, which a GPU cannot hold.")
    if not array.dtype.isnative:
        raise ArgumentError(f"{what} has its bytes in big-endian order. Convert it with .astype().")


def describe(parameter: Parameter) -> str:
    return f"`{parameter.type.name} {parameter.name}`"


def value_bytes(parameter: Parameter, value: Any) -> bytes:
    """The bytes of an argument that is not an array."""
    what, wanted = describe(parameter), _dtype_of(parameter.type)
    if parameter.type.kind == "P":
        if value is None:
            return bytes(parameter.size)
        raise ArgumentError(f"{what} needs a NumPy array, and got {type(value).__name__}.")
    if isinstance(value, np.generic | np.ndarray):
        if wanted and value.ndim:
            raise ArgumentError(f"{what} needs one number, and got an array.")
        if wanted and not _fits(value.dtype, wanted):
            raise ArgumentError(
                f"{what} needs np.{wanted} or a Python number, and got np.{value.dtype}."
            )
        if value.nbytes != parameter.size or value.dtype.hasobject:
            raise ArgumentError(
                f"{what} is {parameter.size} bytes, and got {value.nbytes} bytes of {value.dtype}."
            )
        return value.tobytes()
    if wanted is None:
        raise ArgumentError(
            f"{what} needs a NumPy structured scalar of {parameter.size} bytes, and got"
            f" {type(value).__name__}."
        )
    if not isinstance(value, numbers.Real if wanted.kind == "f" else numbers.Integral):
        needed = "a number" if wanted.kind == "f" else "a whole number"
        raise ArgumentError(f"{what} needs {needed}, and got {value!r:.60}.")
    try:
        with np.errstate(over="raise"):
            return np.array(value, wanted).tobytes()
    except (OverflowError, FloatingPointError):
        raise ArgumentError(f"{what} cannot hold {value!r:.60}.") from None
