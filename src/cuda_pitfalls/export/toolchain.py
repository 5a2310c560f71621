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

from cuda_pitfalls.device import engines
from cuda_pitfalls.export.program import export
from cuda_pitfalls.results.result import Result
from cuda_pitfalls.support.errors import SetupError
from cuda_pitfalls.work.outcome import SIMULATOR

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
# How each tool begins a line on a failure of its own, such as no permission or an unknown card.
_OWN_FAILURE = re.compile(
    r"^(?:==ERROR==|=+ (?:Internal Sanitizer )?Error: (?!Race )).*", re.MULTILINE
)


class ToolError(SetupError):
    """A tool could not do its job. The message is a clause, to follow "because"."""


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
    if result.device == SIMULATOR:
        raise ToolError(f"the GPU did not take the run. {result.run.outcome.why_not_gpu}")
    with tempfile.TemporaryDirectory() as folder:
        export(result, Path(folder, f"{name}.cu"))
        build, alone, under = commands(name, tool)
        # The program's own status says whether it is right, and compute-sanitizer passes that on.
        steps = (build, True), (alone, False), (under, tool == "ncu")
        return [
            Exchange(shlex.join(command), _output_of(command, folder, must_succeed))
            for command, must_succeed in steps
        ]


def _output_of(command: Sequence[str], folder: str, must_succeed: bool) -> str:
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
        raise ToolError(f"`{command[0]}` could not run here: {error}") from None
    text = done.stdout.decode(errors="replace").replace(f"{folder}/", "")
    if (failure := _OWN_FAILURE.search(text)) or (must_succeed and done.returncode):
        said = failure[0] if failure else text.strip()[:300] or f"status {done.returncode}"
        raise ToolError(f"`{command[0]}` failed here: {said}")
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
