"""The headers that a source includes and that are not the learner's own."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from cuda_pitfalls.compiler import nvrtc
from cuda_pitfalls.compiler.source import INCLUDE, Source, is_file, without_comments

# All that these give to device code is built into NVRTC.
_BUILT_IN = ("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h")
_STANDARD = re.compile(
    r"\w+|(std\w+|assert|ctype|errno|float|inttypes|limits|malloc|math|memory|string|time)\.h"
    r"|(dirent|fcntl|getopt|omp|pthread|signal|strings|unistd)\.h|sys/\w+\.h"
)
_ONLY_FOR_HOSTS = re.compile(
    r"(io|f|s)stream|vector|string|(unordered_)?map|chrono|thread|random|(unistd|pthread)\.h|sys/.*"
    r"|cu(blas|dnn|solver|sparse)\w*\.h|thrust/(host|device)_vector\.h|torch/.*"
)
FOR_STD = "pitfalls_std.h"
_ASKED_FOR = re.compile(r'__has_include\s*\(\s*["<]([^">\n]+)')
# What a header that NVRTC lacks may have brought with it, by the names that device code misses.
_SUPPLIES = {
    FOR_STD: r"std",
    "pitfalls_cub.cuh": r"cub",
    "pitfalls_thrust.cuh": r"thrust",
    "pitfalls_torch.cuh": r"at|c10|torch|CUDA_(1D_)?KERNEL_\w+|C10_\w+|gpuAtomicAdd\w*",
    "pitfalls_cufft.cuh": r"cufft(Double)?(Real|Complex)",
    "cuda_fp16.h": r"(__)?half2?|__half2\w+|__\w+2half\w*",
    "cuda_bf16.h": r"(__)?nv_bfloat162?",
    "cuComplex.h": r"(make_)?cu(Float|Double)?Complex",
}
# cuRAND's headers may be those of a newer CUDA, which has these macros.
_BEFORE_CURAND = """
#ifndef __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END
#endif
"""


@functools.lru_cache(maxsize=32)
def included(source: Source) -> list[str]:
    code = "\n".join(without_comments(text, keep_literals=True) for text in source.texts)
    names = dict.fromkeys(found[2] for found in INCLUDE.finditer(code))
    # The source has a way to do without these, which an empty one would hide.
    optional = (name for name in _ASKED_FOR.findall(code) if not _exists(name))
    others = {*source.header_names, *optional}
    return [name for name in names if name not in others]


def present(source: Source) -> list[str]:
    """Those that NVRTC reads."""
    return [name for name in included(source) if name not in _BUILT_IN and _exists(name)]


def absent(source: Source) -> list[str]:
    return [name for name in included(source) if not (name in _BUILT_IN or _exists(name))]


def may_lack_one(source: Source) -> bool:
    return not all(is_standard(name) or name in _BUILT_IN for name in included(source))


def has_one_for_hosts(source: Source) -> bool:
    return any(map(_ONLY_FOR_HOSTS.fullmatch, included(source)))


def is_standard(name: str) -> bool:
    """Of C, C++ or POSIX: nvcc has it on any machine, and the prelude stands in for it."""
    return bool(_STANDARD.fullmatch(name))


def supplying(names: Iterable[str]) -> list[str]:
    return [
        header
        for name in names
        for header, pattern in _SUPPLIES.items()
        if re.fullmatch(pattern, name)
    ]


def stand_ins(names: Iterable[str], empty: Iterable[str]) -> dict[str, str]:
    """The texts that NVRTC is given for a source that includes `names`."""
    curand = {
        name: f'{_BEFORE_CURAND}#include "{path}"\n'
        for name in names
        if (path := _curand_header(name))
    }
    return curand | dict.fromkeys([*_BUILT_IN, *empty], "")


def _exists(name: str) -> bool:
    folders = nvrtc.header_folders()
    return any(is_file(folder / name) for folder in folders) or bool(_curand_header(name))


def _curand_header(name: str) -> Path | None:
    """Its folder is not searched for others, since they may belong to another release."""
    if not name.startswith("curand"):
        return None
    from cuda import pathfinder

    folder = pathfinder.find_nvidia_header_directory("curand")
    return Path(folder, name) if folder and is_file(Path(folder, name)) else None
