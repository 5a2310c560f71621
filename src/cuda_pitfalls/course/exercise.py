"""A kernel with a fault, the host code that launches it, and what it should compute."""

import functools
import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from cuda_pitfalls.compiler.module import load_module
from cuda_pitfalls.compiler.source import Source, read_text
from cuda_pitfalls.course import knobs, launch_function
from cuda_pitfalls.course.dice import Dice
from cuda_pitfalls.course.knobs import Knob, Setting
from cuda_pitfalls.device import engines
from cuda_pitfalls.hosts.host import DeviceArray, Host
from cuda_pitfalls.hosts.kernel import Kernel
from cuda_pitfalls.results.result import AnyOrder, Part, Reference, Result
from cuda_pitfalls.results.tolerance import UNKNOWN_ROUNDING, Rounding
from cuda_pitfalls.support.errors import HostCodeError, UsageError
from cuda_pitfalls.support.phrases import counted, sentences
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.findings import Kind
from cuda_pitfalls.work.outcome import Options
from cuda_pitfalls.work.plan import Array, Buffer, Launch


class Problem(NamedTuple):
    inputs: Mapping[str, Any]
    reference: Reference
    roundings: Sequence[Rounding] = ()  # for each array of the reference, if known


class Version(NamedTuple):
    """One attempt at an exercise. `text` is the part that the learner edits."""

    name: str
    text: str
    cuda: Source
    host: str | Callable[..., Any]

    @property
    def code(self) -> str:
        """What the learner wrote, less its comments if it is CUDA."""
        return self.text if self.text == self.host else "\n".join(self.cuda.code_lines)


class Attempt(NamedTuple):
    """A run whose cells are right, and in which the checks found nothing."""

    exercise: "Exercise"
    version: Version
    result: Result


class Rule(NamedTuple):
    """A condition of the task."""

    objection: Callable[[Attempt], str | None]
    at: Sequence[Setting] = ()  # where it is judged; by default, everywhere

    def applies_to(self, setting: Setting) -> bool:
        return not self.at or any(each.items() <= setting.items() for each in self.at)


@dataclass(frozen=True, eq=False, kw_only=True)
class Exercise:
    """`folder` holds the versions, such as `broken` and `fixed`.

    They are `.cu` files beside `launch.py` or, for a fault in host code, `.py` files beside
    `kernel.cu`.
    """

    folder: Path
    knobs: Sequence[Knob]
    problem: Callable[..., Problem]  # takes `Dice`, then the knobs that it names
    finding: Kind | None  # what the starter is refused for; None if only its values or its cost
    task: str = ""
    presets: Sequence[Setting] = ()
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # across, down, held fixed
    tolerance: float | None = 0
    hides_errors: bool = False  # its host code never asks for them
    counts_traffic: bool = False
    may_hang: bool = False  # so only a cooperative launch of it goes to a GPU
    rules: Sequence[Rule] = ()
    patience: float = 0.2  # an endless loop must not keep the learner waiting
    fitted: Callable[[Setting, Card], Setting] | None = None  # where some cards cannot hold it

    @functools.cached_property
    def is_about_host_code(self) -> bool:
        return (self.folder / "broken.py").exists()

    @property
    def starter_name(self) -> str:
        return "broken"

    @property
    def starter(self) -> Version:
        return self.read_version(self.starter_name)

    @functools.cached_property
    def starter_host(self) -> str | Callable[..., Any]:
        return read_text(self.folder / ("broken.py" if self.is_about_host_code else "launch.py"))

    def version_names(self) -> list[str]:
        files = (path for path in self.folder.iterdir() if path.suffix in (".cu", ".py"))
        return sorted({path.stem for path in files} - {"kernel", "launch"})

    def version(self, name: str) -> Version:
        if name not in (names := self.version_names()):
            raise UsageError(
                f"There is no version named {name!r:.60}. There are: {', '.join(names)}."
            )
        return self.read_version(name)

    def read_version(self, name: str) -> Version:
        if (python := self.folder / f"{name}.py").exists():
            return self.with_host_code(read_text(python), name)
        return self.with_kernel(Source.from_file(self.folder / f"{name}.cu"), name)

    def version_from(self, text: str) -> Version:
        """Even in a lesson on host code, CUDA text is taken as the kernel."""
        if not isinstance(text, str):
            raise UsageError(f"The source must be text, not {type(text).__name__}.")
        if self.is_about_host_code and ("__global__" not in text or "def launch" in text):
            return self.with_host_code(text)
        return self.with_kernel(Source.from_text(text, "your cell", self.folder))

    def with_kernel(self, source: Source, name: str = "yours") -> Version:
        return Version(name, source.text, source, self.starter_host)

    def with_host_code(self, text: str, name: str = "yours") -> Version:
        return Version(name, text, Source.from_file(self.folder / "kernel.cu"), text)

    def compile(self, version: Version) -> None:
        """Raise now whatever is wrong with the text itself."""
        setting, options = knobs.complete(self.knobs, {}), Options("simulator", 0, self.patience)
        try:
            self._prepare(version, setting, self._problem_at(setting, Dice(0)), options)
        except HostCodeError as error:
            at = f"With {knobs.spelled(setting)}, this happened." if setting else ""
            raise HostCodeError(sentences(at, str(error)), error.line) from None

    def run(self, version: Version, given: Mapping[str, Any], options: Options) -> Result:
        return self.run_at(version, knobs.complete(self.knobs, given), options)

    def run_at(self, version: Version, setting: Setting, options: Options) -> Result:
        """`setting` gives every knob a value, which may lie past its slider."""
        options, asked = replace(options, patience=self.patience), setting
        if self.fitted:
            options = engines.settled(options)
            setting = self.fitted(setting, options.card or Card())
        dice = Dice(options.seed)
        problem = self._problem_at(setting, dice)
        host, outputs = self._prepare(version, setting, problem, options)
        is_kept_back = self.may_hang and any(
            isinstance(each, Launch) and not each.cooperative for each in host.script.log
        )
        if is_kept_back and (options := engines.settled(options)).on != "simulator":
            run = host.carry_out(replace(options, on="simulator"))
            run.outcome.keep_off_gpu("a kernel that waits for other blocks could hang the GPU")
        else:
            run = host.carry_out(options)
        roundings = itertools.chain(problem.roundings, itertools.repeat(UNKNOWN_ROUNDING))
        parts = [
            Part.of(run, buffer, reference, self.tolerance, rounding, self.is_about_host_code)
            for (buffer, reference), rounding in zip(outputs, roundings, strict=False)
        ]
        result = Result(run, parts, setting, problem.inputs, dice.has_widened)
        if setting is not asked:
            result.advice = f"This card holds no more, so it ran with {knobs.spelled(setting)}."
        return result

    def _problem_at(self, setting: Setting, dice: Dice) -> Problem:
        return self.problem(dice, **launch_function.asked_for(self.problem, setting))

    def _prepare(
        self, version: Version, setting: Setting, problem: Problem, options: Options
    ) -> tuple[Host, list[tuple[Buffer, Array | AnyOrder]]]:
        """Run the host code, which only records what to do. Each output has its reference."""
        host, reference = Host(options), problem.reference
        arguments = self._arguments(version, {"cuda": host, **setting, **problem.inputs})
        returned = launch_function.call(_function(version.host), arguments)
        outputs = list(returned) if isinstance(returned, tuple | list) else [returned]
        references = reference if isinstance(reference, tuple) else (reference,)
        are_whole = all(
            isinstance(each, DeviceArray) and not each.pointer.offset for each in outputs
        )
        if not are_whole or len(outputs) != len(references):
            wanted = counted(len(references), "whole device array")
            raise HostCodeError(f"`launch` must return {wanted}, with the result.")
        buffers = (each.pointer.buffer for each in outputs)
        return host, list(zip(buffers, references, strict=True))

    def _arguments(self, version: Version, known: Mapping[str, Any]) -> dict[str, Any]:
        """For `launch`. A parameter that is not known, and has no default, is a kernel."""
        parameters = inspect.signature(_function(self.starter_host)).parameters
        values = {name: known.get(name, each.default) for name, each in parameters.items()}
        wanted = [name for name, value in values.items() if value is inspect.Parameter.empty]
        found = load_module(version.cuda).kernels
        for name in wanted:
            # The only kernel may have any name.
            values[name] = Kernel(
                version.cuda, found[0].symbol if len(found) == len(wanted) == 1 else name
            )
        return values


def _function(host: str | Callable[..., Any]) -> Callable[..., Any]:
    return launch_function.load(host) if isinstance(host, str) else host
