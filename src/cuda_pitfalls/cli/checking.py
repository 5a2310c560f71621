"""`cuda-pitfalls check`, with messages in the form that editors can jump to."""

import re
from pathlib import Path

from cuda_pitfalls import catalog
from cuda_pitfalls.compiler.source import Source, read_text
from cuda_pitfalls.course import host_code
from cuda_pitfalls.course.check.verdict import judge
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.support.errors import CompileError, HostCodeError, UsageError


def check(path: Path, lesson_name: str, is_second: bool) -> int:
    exercise = catalog.find(lesson_name).exercises[1 if is_second else 0]
    try:
        version, kernel_file = _version_in(path, exercise)
        exercise.compile(version)
    except (CompileError, HostCodeError) as error:
        raise CompileError(_located(error, path)) from None
    verdict = judge(exercise, version)
    for finding in verdict.result.findings if verdict.result else ():
        file = kernel_file.parent / finding.file if finding.file else kernel_file
        file = path if finding.file == host_code.CELL else file
        print(f"{file}:{finding.line}: {finding}" if finding.line else f"{path}:1: {finding}")
    print(verdict.headline)
    return 0 if verdict.passed else 1


def _version_in(path: Path, exercise: Exercise) -> tuple[Version, Path]:
    """And the file that holds its kernel."""
    if not exercise.is_about_host_code:
        return exercise.with_kernel(Source.from_file(path)), path
    if path.suffix.lower() != ".py":
        raise UsageError(
            "This lesson's fault is in host code, which it takes as Python. Start from"
            f" {exercise.folder / 'broken.py'}."
        )
    return exercise.with_host_code(read_text(path)), exercise.folder / "kernel.cu"


def _located(error: CompileError | HostCodeError, path: Path) -> str:
    def place(found: re.Match[str]) -> str:
        return f"{path.parent / found[1]}:{found[2]}:"

    text, count = re.subn(r"^(\S.*?), line (\d+):", place, str(error), flags=re.MULTILINE)
    return text if count or not error.line else f"{path}:{error.line}: {text}"
