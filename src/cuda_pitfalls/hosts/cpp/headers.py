"""The numbers and layouts that CUDA's headers give, and the runtime's own words for errors."""

import ctypes
import functools
import re
from collections.abc import Mapping

import numpy as np

from cuda_pitfalls.compiler import toolkit
from cuda_pitfalls.compiler.source import without_comments

_TYPES = {"char": "S1", "cudaUUID_t": "V16", "size_t": "u8", "long": "i8", "*": "u8"}


@functools.cache
def _text() -> str:
    return without_comments((toolkit.include_folder() / "driver_types.h").read_text("latin-1"))


def _body(keyword: str, name: str) -> str:
    found = re.search(rf"\b{keyword}\s+(?:__device_builtin__\s+)?{name}\s*\{{([^}}]*)", _text())
    assert found, name
    return found[1]


@functools.cache
def numbers(enum: str) -> dict[str, int]:
    pairs = re.findall(r"(\w+)\s*=\s*(-?\w+)", _body("enum", enum))
    return {name: int(value, 0) for name, value in pairs if value.lstrip("-")[0].isdigit()}


def name_in(enum: str, number: int) -> str | None:
    return next((name for name, value in numbers(enum).items() if value == number), None)


@functools.cache
def _layout(name: str) -> np.dtype[np.void]:
    fields = []
    for c_type, field, count in re.findall(
        r"(\w+|\*)\s*\b(\w+)\s*(?:\[(\d+)\])?\s*;", _body("struct", name)
    ):
        element = _TYPES.get(c_type, "i4")
        if count:
            element = f"S{count}" if c_type == "char" else f"({count},){element}"
        fields.append((field, element))
    return np.dtype(fields, align=True)


def packed(name: str, values: Mapping[str, object]) -> bytes:
    """A struct of plain fields. Those that are not given are zero."""
    record = np.zeros((), _layout(name))
    for field in values.keys() & (record.dtype.names or ()):
        record[field] = values[field]
    return record.tobytes()


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(toolkit.runtime_library()))
    library.cudaGetErrorName.restype = library.cudaGetErrorString.restype = ctypes.c_char_p
    return library


def error_name(code: int) -> bytes:
    return bytes(_library().cudaGetErrorName(code))


def error_words(code: int) -> bytes:
    return bytes(_library().cudaGetErrorString(code))


@functools.cache
def version() -> int:
    text = (toolkit.include_folder() / "cuda_runtime_api.h").read_text("latin-1")
    return int(re.findall(r"#define\s+CUDART_VERSION\s+(\d+)", text)[0])
