"""The source lines of addresses in a program's host code."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cuda_pitfalls.compiler import toolkit

_FRAME = re.compile(r"^(?!0x)(.*)\n(.*):(\d+|\?)(?: \(discriminator \d+\))?$", re.MULTILINE)


class Frame(NamedTuple):
    function: str
    path: str
    line: int


class HostLines:
    def __init__(self, executable: Path) -> None:
        self._executable = executable
        self._frames: dict[int, list[Frame]] = {}

    def frames(self, addresses: Sequence[int]) -> Iterator[Frame]:
        """Innermost first, with those that were inlined, and without what nvcc adds to a launch."""
        if new := [each for each in dict.fromkeys(addresses) if each not in self._frames]:
            self._look_up(new)
        is_in_launch = False
        for frame in (frame for each in addresses for frame in self._frames[each]):
            # What calls a kernel's stub bears the kernel's name and line, and not the launch's.
            was_in_launch, is_in_launch = is_in_launch, "__device_stub_" in frame.function
            if not (is_in_launch or was_in_launch):
                yield frame

    def _look_up(self, addresses: list[int]) -> None:
        answer = subprocess.run(
            [
                toolkit.address_reader(),
                "--addresses",
                "--functions",
                "--inlines",
                "-e",
                self._executable,
            ],
            input="\n".join(map(hex, addresses)) + "\n",
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        ).stdout
        parts = re.split(r"(?m)^0x[0-9a-f]+\n", answer)[1:]
        for address, part in zip(addresses, parts, strict=True):
            self._frames[address] = [
                Frame(function, path, int(line.replace("?", "0")))
                for function, path, line in _FRAME.findall(part)
            ]
