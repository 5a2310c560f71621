"""NVIDIA's run-time compiler. Called through ctypes, so that one install serves CUDA 12 and 13."""

import ctypes
import functools
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_pitfalls.errors import SetupError

STAND_IN_HEADERS = Path(__file__).parent / "include"

# Where headers lie, seen from the library's folder: wheels for 12; wheels for 13; conda, toolkits.
_HEADER_FOLDERS = (
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
    "../../cuda_nvcc/include",
    "../include",
    "../include/cccl",
    "../targets/*/include",
    "../targets/*/include/cccl",
)
_HEADER_MARKS = {"cuda_fp16.h": "cudart", "cub/cub.cuh": "cccl", "crt/mma.h": "nvcc"}


@dataclass(frozen=True)
class Output:
    code: bytes | None
    log: str
    lowered_names: tuple[str, ...] = ()


@functools.cache
def library_path() -> Path:
    if sys.platform != "linux":
        raise SetupError(
            "CUDA Pitfalls needs Linux, and NVRTC, NVIDIA's compiler, does not exist for macOS. "
            "Next: open the notebooks on Binder or Colab, as the README says; on Windows, use WSL2."
        )
    from cuda import pathfinder

    try:
        return Path(str(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path))
    except (pathfinder.DynamicLibNotFoundError, OSError) as error:
        raise SetupError(
            "NVRTC, NVIDIA's compiler, was not found. Next: pip install nvidia-cuda-nvrtc-cu12"
        ) from error


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(library_path()))


def version() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    _library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def architectures() -> list[int]:
    """Those that it compiles for. Each release drops old cards and adds new ones."""
    count = ctypes.c_int()
    _library().nvrtcGetNumSupportedArchs(ctypes.byref(count))
    numbers = (ctypes.c_int * count.value)()
    _library().nvrtcGetSupportedArchs(numbers)
    return list(numbers)


@functools.cache
def identity() -> tuple[str, int]:
    """Differs between any two builds of the compiler."""
    return str(library_path()), library_path().stat().st_size


@functools.cache
def header_folders() -> tuple[Path, ...]:
    """The headers beside the library come first: any others may belong to another release."""
    library_folder = library_path().parent  # first, since off Linux it says why there is none
    from cuda import pathfinder

    folders: list[Path] = []
    beside = [path for pattern in _HEADER_FOLDERS for path in library_folder.glob(pattern)]

    for mark, package in _HEADER_MARKS.items():
        if found := [path.resolve() for path in beside if (path / mark).exists()]:
            folders.append(found[0])
        elif other := pathfinder.find_nvidia_header_directory(package):
            folders.append(Path(other))
    return (*dict.fromkeys(folders), STAND_IN_HEADERS)


def _strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [text.encode(errors="replace") for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def _fetch(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(_library(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value)
    getattr(_library(), f"nvrtcGet{what}")(program, content)
    return content.raw


def compile_program(
    text: str,
    file_name: str,
    headers: Mapping[str, str],
    options: Sequence[str],
    name_expressions: Sequence[str],
    product: str,
) -> Output:
    """Compile to `product`, "PTX" or "CUBIN". The output has no code if the compiler refused."""
    nvrtc, program = _library(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program),
        text.encode(errors="replace"),
        file_name.encode(),
        len(headers),
        _strings(headers.values()),
        _strings(headers),
    )
    try:
        for expression in name_expressions:
            nvrtc.nvrtcAddNameExpression(program, expression.encode())
        options = [*options, *(f"-I{folder}" for folder in header_folders())]
        failed = nvrtc.nvrtcCompileProgram(program, len(options), _strings(options))
        log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
        if failed:
            return Output(None, log)
        lowered, name = [], ctypes.c_char_p()
        for expression in name_expressions:
            nvrtc.nvrtcGetLoweredName(program, expression.encode(), ctypes.byref(name))
            lowered.append((name.value or b"").decode())
        return Output(_fetch(program, product), log, tuple(lowered))
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
