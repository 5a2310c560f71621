"""A call that a program made, and what its source says of it."""

import functools
import re
import struct

from cuda_pitfalls.compiler.build import Build
from cuda_pitfalls.compiler.source import without_comments
from cuda_pitfalls.work.calls import Place

_CAST = re.compile(r"\([\w\s:]+\*[\s*]*\)|\b\w+_cast\s*<[^>]*>")
_LINES_READ = 4


class HostCall:
    """There is one for each place in the program, and each way of coming there."""

    def __init__(self, build: Build, name: str, frames: bytes, others: list["HostCall"]) -> None:
        self._build, self.name, self._others = build, name, others
        self._addresses = struct.unpack(f"<{len(frames) // 8}Q", frames)
        others.append(self)

    @functools.cached_property
    def place(self) -> Place | None:
        # To look one address up costs as much as to look them all up.
        self._build.place([address for each in self._others for address in each._addresses])
        self._others.clear()
        found = self._build.place(self._addresses)
        return Place(*found) if found else None

    @property
    def callers(self) -> tuple[Place, ...]:
        return tuple(Place(*each) for each in self._build.places(self._addresses))[1:]

    def argument(self, position: int) -> str:
        text = "".join(self._arguments[position : position + 1])
        text = _CAST.sub("", text).strip()
        while (bare := re.sub(r"^&\s*|^\((.*)\)$", r"\1", text).strip()) != text:
            text = bare
        return text if len(text) <= 40 else ""

    @functools.cached_property
    def _arguments(self) -> list[str]:
        if not self.place:
            return []
        file, line = self.place
        lines = [self._build.text_at(file, line + more) for more in range(_LINES_READ)]
        first, *_ = lines = without_comments("\n".join(lines)).split("\n")
        # A template may stand before the call itself, as cudaMallocHost does before cudaHostAlloc.
        names = rf"\b{re.escape(self.name)}\s*\(", r"\bcuda(?:Malloc|Host|Stream|Event)\w*\s*\("
        starts = next(filter(None, (list(re.finditer(each, first)) for each in names)), [])
        if len(starts) != 1:
            return []
        arguments, depth = [""], 0
        for character in " ".join(lines)[starts[0].end() :]:
            depth += (character in "([{") - (character in ")]}")
            if depth < 0:
                return arguments
            if character == "," and depth == 0:
                arguments.append("")
            else:
                arguments[-1] += character
        return []
