"""A CUDA C++ program that nvcc has built."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from cuda_pitfalls.compiler.build import Project, build, build_for_gpu
from cuda_pitfalls.hosts.cpp import stub
from cuda_pitfalls.hosts.cpp.session import Session
from cuda_pitfalls.hosts.process import Command, Process
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.outcome import Options


class Executable:
    def __init__(self, project: Project) -> None:
        self._project, self._build = project, build(project, stub.source())
        self.names, self.warnings = project.names, self._build.warnings

    def command(self, args: Sequence[str]) -> Command:
        return Command([f"./{Path(self.names[0]).stem}", *args], self._build.executable)

    @contextlib.contextmanager
    def command_for(self, card: Card, args: Sequence[str]) -> Iterator[Command]:
        with tempfile.TemporaryDirectory() as folder:
            built = build_for_gpu(self._project, Path(folder), card.architecture)
            yield self.command(args)._replace(executable=built)

    def session(self, process: Process, options: Options) -> Session:
        return Session(self._build, process, options)
