"""A learner's text and their own headers, as the compiler wants them."""

import functools
import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_pitfalls.compiler.options import for_nvrtc, parse
from cuda_pitfalls.confinement.walls import unconfined
from cuda_pitfalls.support.errors import CompileError, UsageError

MAX_BYTES = 4 * 2**20
INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)["<]([^">\n]+)[">]', re.MULTILINE)
_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|R"([^\s()]{0,16})\(.*?\)\1"|"(?:\\.|[^"\\\n])*\""""
    r"""|(?<!\w)(?:u8|[LuU])?'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Source:
    text: str
    file_name: str = "kernel.cu"
    headers: tuple[tuple[str, str], ...] = ()  # (name, text)
    options: tuple[str, ...] = ()  # for NVRTC
    is_for_cupy: bool = False  # and so never for nvcc

    @classmethod
    def from_text(
        cls,
        text: str,
        file_name: str = "kernel.cu",
        folder: Path | None = None,
        options: Sequence[str] = (),
    ) -> "Source":
        """`folder` is where the text's own headers lie; by default, the working folder.

        `options` are nvcc's, and their paths start at the working folder.
        """
        if not isinstance(text, str):
            raise UsageError(
                f"The source must be text, not {type(text).__name__}. "
                "To load a file, use Kernel.from_file(path, name)."
            )
        parsed = parse(options)
        headers = _Headers(folder or Path(), [*parsed.folders, *parsed.system_folders])
        first = (f"--pre-include={headers.require(name)}" for name in parsed.included)
        passed = (*for_nvrtc(parsed), *first)
        text = headers.gather(clean(text, file_name), folder or Path())
        return cls(text, file_name, tuple(headers.texts.items()), passed)

    @property
    def texts(self) -> list[str]:
        """Its own, and then each header's."""
        return [self.text, *(text for _, text in self.headers)]

    def text_of(self, file: str) -> str:
        """A header's, or with no name its own."""
        return dict(self.headers).get(file, "") if file else self.text

    @property
    def header_names(self) -> list[str]:
        return [name for name, _ in self.headers]

    @functools.cached_property
    def code_lines(self) -> list[str]:
        return without_comments(self.text).split("\n")

    @functools.cached_property
    def line_starts(self) -> list[list[int]]:
        """In each of `texts`, and then its end."""
        return [
            [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]
            for text in self.texts
        ]

    @classmethod
    @unconfined
    def from_file(cls, path: Path, options: Sequence[str] = ()) -> "Source":
        return cls.from_text(read_text(path), path.name, path.parent, options)


def is_file(path: Path) -> bool:
    """False too for a name that is too long, or in a folder that may not be read."""
    return os.path.isfile(path)  # noqa: PTH113


def read_text(path: Path, errors: str = "replace") -> str:
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def readable(text: str) -> str:
    """For one that was read with its bytes that are not UTF-8 kept."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def without_comments(text: str, keep_literals: bool = False) -> str:
    """Comments and literals become spaces, so that all else keeps its place."""
    return _NOT_CODE.sub(
        lambda found: found[0] if keep_literals and found[0][0] != "/" else blank(found[0]), text
    )


def clean(text: str, file_name: str) -> str:
    if len(text) > MAX_BYTES:
        raise CompileError(f"{file_name} is longer than the limit of {MAX_BYTES >> 20} MiB.")
    if "\0" in text:
        raise CompileError(
            f"{file_name} holds zero bytes, so it is UTF-16 or not text. Save it as UTF-8."
        )
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


class _Headers:
    """The learner's own, each under its path from `root`."""

    def __init__(self, root: Path, folders: list[str]) -> None:
        self.texts: dict[str, str] = {}
        self._root = root
        # NVRTC needs the headers of its own release of CUDA.
        self._folders = [Path(f) for f in folders if not is_file(Path(f, "cuda_runtime.h"))]

    def gather(self, text: str, folder: Path) -> str:
        """Collects what `text` includes, and renames each include to its key."""

        def renamed(include: re.Match[str]) -> str:
            name, is_quoted = include[2].replace("\\", "/"), include[0].endswith('"')
            beside = [folder, self._root]
            if is_quoted:
                folders = [folder, *self._folders, self._root]
            else:  # <vector> is the library's, even beside a program that was built from vector.cu.
                folders = [*self._folders, *beside] if "." in name or "/" in name else []
            key = self._find(name, folders)
            return f'{include[1]}"{key}"' if key else include[0]

        return INCLUDE.sub(renamed, text)

    def require(self, name: str) -> str:
        if key := self._find(name, [Path(), *self._folders]):
            return key
        raise UsageError(f"The header {name}, which -include names, was not found.")

    def _find(self, name: str, folders: list[Path]) -> str | None:
        path = next(filter(is_file, (each / name for each in folders)), None)
        if path is None:
            return None
        key = os.path.relpath(path, self._root)
        if key not in self.texts:
            self.texts[key] = ""  # headers may include each other
            self.texts[key] = self.gather(clean(read_text(path), key), path.parent)
        return key
