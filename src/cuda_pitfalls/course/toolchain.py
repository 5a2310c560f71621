"""Builds an exported run with nvcc, and runs it alone and under NVIDIA's tools."""

import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls import engines
from cuda_pitfalls.course.export import export
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.results import SIMULATOR

_SECONDS = 120
_MOST_LINES = 24
_METRICS = ",".join(
    f"l1tex__{name}.sum"
    for name in (
        "t_requests_pipe_lsu_mem_global_op_ld",
        "t_sectors_pipe_lsu_mem_global_op_ld",
        "t_requests_pipe_lsu_mem_global_op_st",
        "t_sectors_pipe_lsu_mem_global_op_st",
        "data_bank_conflicts_pipe_lsu_mem_shared_op_ld",
        "data_bank_conflicts_pipe_lsu_mem_shared_op_st",
    )
)


class Exchange(NamedTuple):
    command: str
    output: str


def commands(name: str, tool: str) -> list[list[str]]:
    under = (
        ["ncu", "--clock-control", "none", "--metrics", _METRICS]
        if tool == "ncu"
        else ["compute-sanitizer", "--tool", *tool.split()]
    )
    return [
        ["nvcc", "-lineinfo", "-arch=native", f"{name}.cu", "-o", name],
        [f"./{name}"],
        [*under, f"./{name}"],
    ]


def is_installed(tool: str, on: str) -> bool:
    build, _, under = commands("program", tool)
    return bool(shutil.which(build[0]) and shutil.which(under[0]) and engines.choose_gpu(on))


def try_out(result: Result, name: str, tool: str) -> list[Exchange]:
    """`result` must have come from a GPU: what was kept off it, since it may hang, stays off."""
    assert result.device != SIMULATOR
    with tempfile.TemporaryDirectory() as folder:
        export(result, Path(folder, f"{name}.cu"))
        return [
            Exchange(shlex.join(each), _output_of(each, folder)) for each in commands(name, tool)
        ]


def _output_of(command: Sequence[str], folder: str) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{error}"
    text = done.stdout.decode(errors="replace").replace(f"{folder}/", "")
    # Where the host was in NVIDIA's libraries is of no use to a learner.
    lines = [
        line
        for line in text.splitlines()
        if line.strip("= ")
        and not re.search(r"Host Frame|Saved host backtrace|^==PROF==|^\[\d+\] ", line)
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -4] = [f"[{len(lines) - _MOST_LINES // 2 - 4:,} lines left out]"]
    if done.returncode == -signal.SIGSEGV:
        lines.append("Segmentation fault")  # as a shell would say
    return "\n".join(lines)
