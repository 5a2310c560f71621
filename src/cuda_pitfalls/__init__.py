"""CUDA Pitfalls: run a kernel on a GPU or a simulator, and learn what is wrong with it."""

from cuda_pitfalls.cli.diagnosis import doctor
from cuda_pitfalls.device.run import Run
from cuda_pitfalls.export.program import export
from cuda_pitfalls.hosts.host import Host
from cuda_pitfalls.hosts.kernel import Kernel
from cuda_pitfalls.hosts.program import Program
from cuda_pitfalls.lab import magic
from cuda_pitfalls.lab.lesson_lab import lesson
from cuda_pitfalls.lab.own_kernel import explore
from cuda_pitfalls.support.errors import (
    ArgumentError,
    CannotSimulateError,
    CompileError,
    NoGpuError,
    PitfallsError,
    SetupError,
    UsageError,
)
from cuda_pitfalls.work.findings import Finding

__all__ = [
    "ArgumentError",
    "CannotSimulateError",
    "CompileError",
    "Finding",
    "Host",
    "Kernel",
    "NoGpuError",
    "PitfallsError",
    "Program",
    "Run",
    "SetupError",
    "UsageError",
    "doctor",
    "explore",
    "export",
    "lesson",
]


def load_ipython_extension(_shell: object) -> None:
    """`%load_ext cuda_pitfalls` gives `%%cuda` and `%%fix`."""
    magic.register()
