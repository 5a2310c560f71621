"""Finds NVIDIA's run-time compiler, for CUDA 12 or 13, and its headers."""

import contextlib
import ctypes
import functools
import sys
from pathlib import Path

from cuda_pitfalls.support.errors import SetupError

STAND_IN_HEADERS = Path(__file__).parent / "include"

_WHEEL_FOR_12 = "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"
_FOLDER_OF_WHEELS_FOR_13 = "/nvidia/cu13/"
# Where headers lie, seen from the library's folder. The wheels for 13 share a parent folder with
# those for 12, whose headers are not theirs.
_HEADERS_OF_WHEELS_FOR_12 = ("../../cuda_*/include",)
_HEADERS_OF_OTHERS = (
    "../include",
    "../include/cccl",
    "../targets/*/include",
    "../targets/*/include/cccl",
)
_HEADER_MARKS = {"cuda_fp16.h": "cudart", "cub/cub.cuh": "cccl", "crt/mma.h": "nvcc"}


@functools.cache
def library_path() -> Path:
    """The newest, unless it lacks its headers or the driver is too old for it."""
    if sys.platform != "linux":
        raise SetupError(
            "CUDA Pitfalls needs Linux, and NVRTC, NVIDIA's compiler, does not exist for macOS. "
            "Next: open the notebooks on Binder or Colab, as the README says; on Windows, use WSL2."
        )
    from cuda import pathfinder

    try:
        newest = Path(str(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path))
    except (pathfinder.DynamicLibNotFoundError, OSError) as error:
        raise SetupError(
            "NVRTC, NVIDIA's compiler, was not found. Next: pip install nvidia-cuda-nvrtc-cu12"
        ) from error
    if _headers_beside(newest).keys() == _HEADER_MARKS.keys() and suits_driver(newest):
        return newest
    return next(filter(Path.exists, (Path(each, _WHEEL_FOR_12) for each in sys.path)), newest)


def driver_major() -> int | None:
    """The newest CUDA whose code the driver runs; None if there is no driver."""
    number = ctypes.c_int()
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(number))
    return number.value // 1000 or None


def suits_driver(library: Path) -> bool:
    driver = driver_major()
    return driver is None or _version_of(library)[0] <= driver


def _version_of(library: Path) -> tuple[int, int]:
    major, minor = ctypes.c_int(), ctypes.c_int()
    ctypes.CDLL(str(library)).nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return major.value, minor.value


def version() -> str:
    return "{}.{}".format(*_version_of(library_path()))


def architectures() -> list[int]:
    """Those that it compiles for. Each release drops old cards and adds new ones."""
    library, count = ctypes.CDLL(str(library_path())), ctypes.c_int()
    library.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    numbers = (ctypes.c_int * count.value)()
    library.nvrtcGetSupportedArchs(numbers)
    return list(numbers)


@functools.cache
def identity() -> tuple[str, int]:
    """Differs between any two builds of the compiler, and not by the way that one was found."""
    return str(library_path().resolve()), library_path().stat().st_size


def _headers_beside(library: Path) -> dict[str, Path]:
    """The folder of each mark that is there."""
    patterns = _HEADERS_OF_WHEELS_FOR_12 if library.match(_WHEEL_FOR_12) else _HEADERS_OF_OTHERS
    folders = [path.resolve() for each in patterns for path in sorted(library.parent.glob(each))]
    return {
        mark: folder
        for folder in reversed(folders)
        for mark in _HEADER_MARKS
        if (folder / mark).exists()
    }


@functools.cache
def header_folders() -> tuple[Path, ...]:
    """The headers beside the library come first: any others may belong to another release."""
    beside = _headers_beside(library_path())  # first, since off Linux it says why there is none
    from cuda import pathfinder

    def elsewhere(package: str) -> Path | str | None:
        folder: str | None = pathfinder.find_nvidia_header_directory(package)
        if not (folder and _FOLDER_OF_WHEELS_FOR_13 in folder and version().startswith("12.")):
            return folder
        wheels = folder.partition(_FOLDER_OF_WHEELS_FOR_13)[0]  # that one is for nvcc
        return next(Path(wheels).glob(f"nvidia/cuda_{package}/include"), None)

    found = (beside.get(mark) or elsewhere(package) for mark, package in _HEADER_MARKS.items())
    return (*dict.fromkeys(Path(each) for each in found if each), STAND_IN_HEADERS)
