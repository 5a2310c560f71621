"""A kernel with a fault, the host code that launches it, and what it should compute."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cuda_pitfalls import engines
from cuda_pitfalls.compiler.module import load_module
from cuda_pitfalls.compiler.source import Source, read_text
from cuda_pitfalls.course import host_code, knobs
from cuda_pitfalls.course.knobs import Knob, Setting
from cuda_pitfalls.course.result import Reference, Result
from cuda_pitfalls.errors import UsageError
from cuda_pitfalls.host import DeviceArray, Host
from cuda_pitfalls.kernel import Kernel
from cuda_pitfalls.results import Kind, Options


class Problem(NamedTuple):
    inputs: Mapping[str, Any]
    reference: Reference


class Version(NamedTuple):
    """One attempt at an exercise. `text` is the part that the learner edits."""

    name: str
    text: str
    cuda: Source
    host: str | Callable[..., Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Exercise:
    """`folder` holds `broken` and `fixed`: as `.cu` files beside `launch.py` or, where the fault is
    in host code, as `.py` files beside `kernel.cu`."""

    folder: Path
    knobs: Sequence[Knob]
    problem: Callable[..., Problem]  # takes a NumPy generator, then the knobs that it names
    trials: Sequence[Setting]  # what `check` tries, smallest first
    finding: Kind | None  # what the starter is refused for; None if only its values or its cost
    task: str = ""
    presets: Sequence[Setting] = ()
    sweep: Mapping[str, Sequence[Any]] = field(
        default_factory=dict
    )  # across, down, then any held fixed
    tolerance: float = 0
    hides_errors: bool = False  # its host code never asks for them
    counts_traffic: bool = False
    may_hang: bool = False  # so only a cooperative launch of it goes to a GPU
    objection: Callable[["Exercise", Version, Result], str | None] | None = (
        None  # a rule of its own
    )
    starter: Version | None = None  # in place of the folder's

    @functools.cached_property
    def is_about_host_code(self) -> bool:
        return self.starter is None and (self.folder / "broken.py").exists()

    def version_names(self) -> list[str]:
        if self.starter:
            return [self.starter.name]
        files = (path for path in self.folder.iterdir() if path.suffix in (".cu", ".py"))
        return sorted({path.stem for path in files} - {"kernel", "launch"})

    def version(self, name: str) -> Version:
        if name not in self.version_names():
            raise UsageError(
                f"There is no version named {name!r}. There are: {', '.join(self.version_names())}."
            )
        if self.starter:
            return self.starter
        python = self.folder / f"{name}.py"
        path = python if python.exists() else python.with_suffix(".cu")
        return self.version_from(read_text(path), name, path.name)

    def version_from(self, text: str, name: str = "yours", file_name: str = "your cell") -> Version:
        """In a lesson on host code, CUDA text replaces the kernel and keeps the starter's
        launch.
        """
        if not isinstance(text, str):
            raise UsageError(f"The source must be text, not {type(text).__name__}.")
        if self.is_about_host_code and ("__global__" not in text or "def launch" in text):
            return Version(name, text, Source.from_file(self.folder / "kernel.cu"), text)
        return Version(
            name, text, Source.from_text(text, file_name, self.folder), self._starter_host
        )

    def compile(self, version: Version) -> None:
        """Raise now whatever is wrong with the text itself."""
        self.prepare(version, knobs.complete(self.knobs, {}), Options("simulator"))

    def prepare(
        self, version: Version, setting: Setting, options: Options
    ) -> tuple[Host, list[DeviceArray], Reference]:
        """Run the host code, which only records what to do. The seed also picks the inputs."""
        wanted = inspect.signature(self.problem).parameters
        takes_all = any(each.kind == each.VAR_KEYWORD for each in wanted.values())
        given = {name: value for name, value in setting.items() if takes_all or name in wanted}
        inputs, reference = self.problem(np.random.default_rng(abs(options.seed)), **given)
        host = Host(options)
        known = {"cuda": host, **setting, **inputs}
        names = host_code.parameter_names(_function(self._starter_host))
        values = [known[name] if name in known else self._kernel(version, name) for name in names]
        returned = host_code.call(_function(version.host), names, values)
        outputs = list(returned) if isinstance(returned, tuple | list) else [returned]
        if not outputs or not all(isinstance(each, DeviceArray) for each in outputs):
            raise UsageError(
                "`launch` must return the device array, or arrays, that hold the result."
            )
        return host, outputs, reference

    def run(self, version: Version, given: Mapping[str, Any], options: Options) -> Result:
        setting = knobs.complete(self.knobs, given)
        host, outputs, reference = self.prepare(version, setting, options)
        is_kept_back = self.may_hang and not all(each.cooperative for each in host.plan.launches)
        if is_kept_back and options.on != "simulator":
            options = replace(engines.settled(options), on="simulator")
        run = host.carry_out(options)
        if is_kept_back:
            run.notes.append("A kernel that could hang a GPU runs on the simulator alone.")
        return Result(
            run, [each.pointer.buffer for each in outputs], reference, setting, self.tolerance
        )

    @functools.cached_property
    def _starter_host(self) -> str | Callable[..., Any]:
        if self.starter:
            return self.starter.host
        return read_text(self.folder / ("broken.py" if self.is_about_host_code else "launch.py"))

    @staticmethod
    def _kernel(version: Version, name: str) -> Kernel:
        kernels = load_module(version.cuda).kernels
        return Kernel(version.cuda, kernels[0].symbol if len(kernels) == 1 else name)


def _function(host: str | Callable[..., Any]) -> Callable[..., Any]:
    return host_code.load(host) if isinstance(host, str) else host
