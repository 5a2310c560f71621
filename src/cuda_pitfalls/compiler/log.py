"""Reads what the compiler said."""

import re
from typing import NamedTuple

from cuda_pitfalls.compiler import pasted, stripping
from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.support.errors import CompileError

# The compiler sees this name whatever the file is called, so that no name can confuse its output.
MAIN_FILE = "learner_source.cu"

_MESSAGE = re.compile(
    r"^(.+?)\((\d+)\): (?:catastrophic )?([eE]rror|warning)(?: #(\d+)(?:-D)?)?: (.*)",
    re.MULTILINE,
)
_MOST_LINES, _LONGEST_LINE = 40, 300


class Message(NamedTuple):
    line: int
    is_error: bool
    code: int
    text: str


def messages_in(log: str) -> list[Message]:
    """Those about the learner's main file."""
    return [
        Message(int(line), severity != "warning", int(code or 0), text)
        for file, line, severity, code, text in _MESSAGE.findall(log)
        if file == MAIN_FILE
    ]


def _readable(line: str) -> str:
    """ptxas gives sizes in hexadecimal, and names as the linker has them."""
    line = re.sub(r"\b0x[0-9a-f]+\b", lambda size: f"{int(size[0], 16):,}", line)
    return re.sub(r"\b_Z\w+", lambda symbol: source_name(symbol[0]), line)


def with_plain_sizes(text: str) -> str:
    return re.sub(r"(?m)^(?:ptxas|nvlink) .*", lambda line: _readable(line[0]), text)


def shortened(text: str) -> list[str]:
    lines = [line[:_LONGEST_LINE] for line in text.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES:,} more lines"]
    return lines


def refusal(source: Source, said: str, remarks: list[str], first: int | None) -> CompileError:
    """`first` is the line of the first error in the main file."""
    suspects = pasted.remarks(source)
    if first:  # a character in a macro is an error only where the macro is used
        first = min([first, *(line for line, _ in suspects if line)])
    head = f"{source.file_name} does not compile.", *(remark for _, remark in suspects)
    return CompileError("\n".join([*head, *shortened(said), *remarks]), first)


def compile_error(log: str, source: Source) -> CompileError:
    """From NVRTC's log."""
    text = re.sub(r"^(.+?)\((\d+)\): ", r"\1, line \2: ", log, flags=re.MULTILINE)
    remarks = []
    if "device-side kernel launch" in log or "separate compilation" in log:
        remarks.append("A kernel that launches another (dynamic parallelism) is not supported.")
    elif stripping.has_host_code(source.texts):
        remarks.append(
            "Only device code is compiled here. If the lines above are host code or host "
            "#includes, take them out: keep the kernels, and what the kernels use."
        )
    first = next((each.line for each in messages_in(log) if each.is_error), None)
    said = with_plain_sizes(text.replace(MAIN_FILE, source.file_name))
    return refusal(source, said, remarks, first)
