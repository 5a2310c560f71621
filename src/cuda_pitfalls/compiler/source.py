"""A learner's text and their own headers, as the compiler wants them."""

import functools
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from cuda_pitfalls.support.errors import CompileError, UsageError

MAX_BYTES = 4 * 2**20
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)["<]([^">\n]+)[">]', re.MULTILINE)
_NOT_CODE = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""", re.DOTALL
)


@dataclass(frozen=True)
class Source:
    text: str
    file_name: str = "kernel.cu"
    headers: tuple[tuple[str, str], ...] = ()  # (name, text)

    @classmethod
    def from_text(
        cls, text: str, file_name: str = "kernel.cu", folder: Path | None = None
    ) -> "Source":
        """`folder` is where the text's own headers lie; by default, the working folder."""
        if not isinstance(text, str):
            raise UsageError(
                f"The source must be text, not {type(text).__name__}. "
                "To load a file, use Kernel.from_file(path, name)."
            )
        headers: dict[str, str] = {}
        text = _gather_headers(clean(text, file_name), folder or Path(), "", headers)
        return cls(text, file_name, tuple(headers.items()))

    @property
    def texts(self) -> list[str]:
        """Its own, and then each header's."""
        return [self.text, *(text for _, text in self.headers)]

    @property
    def header_names(self) -> list[str]:
        return [name for name, _ in self.headers]

    @functools.cached_property
    def code_lines(self) -> list[str]:
        return without_comments(self.text).split("\n")

    def with_word_replaced(self, old: str, new: str) -> "Source":
        text, *headers = (re.sub(rf"\b{old}\b", new, each) for each in self.texts)
        return Source(text, self.file_name, tuple(zip(self.header_names, headers, strict=True)))

    @classmethod
    def from_file(cls, path: Path) -> "Source":
        return cls.from_text(read_text(path), path.name, path.parent)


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


def without_comments(text: str) -> str:
    """Comments and literals become spaces, so that all else keeps its place."""
    return _NOT_CODE.sub(lambda found: blank(found[0]), text)


def clean(text: str, file_name: str) -> str:
    if len(text) > MAX_BYTES:
        raise CompileError(f"{file_name} is longer than the limit of {MAX_BYTES >> 20} MiB.")
    if "\0" in text:
        raise CompileError(
            f"{file_name} holds zero bytes, so it is UTF-16 or not text. Save it as UTF-8."
        )
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def _gather_headers(text: str, root: Path, subfolder: str, headers: dict[str, str]) -> str:
    """Collect what `text` includes from `root`, and rename each include to its key."""

    def gather(include: re.Match[str]) -> str:
        name = posixpath.normpath(posixpath.join(subfolder, include[2].replace("\\", "/")))
        # <vector> is the library's, even beside a program that was built from vector.cu.
        is_standard = include[0].endswith(">") and "." not in name
        if is_standard or not (root / name).is_file():
            return include[0]
        if name not in headers:
            headers[name] = ""  # headers may include each other
            content = clean(read_text(root / name), name)
            headers[name] = _gather_headers(content, root, posixpath.dirname(name), headers)
        return f'{include[1]}"{name}"'

    return _INCLUDE.sub(gather, text)
