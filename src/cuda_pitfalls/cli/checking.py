"""`cuda-pitfalls check`, with messages in the form that editors can jump to."""

import re
from pathlib import Path

from cuda_pitfalls.compiler.source import Source, read_text
from cuda_pitfalls.course import catalog
from cuda_pitfalls.course.verdict import judge
from cuda_pitfalls.errors import CompileError, HostCodeError, UsageError


def check(path: Path, lesson_name: str, is_second: bool) -> int:
    lesson = catalog.find(lesson_name)
    exercise = lesson.others[0][0] if is_second else lesson.exercise
    if exercise.is_about_host_code and path.suffix.lower() != ".py":
        raise UsageError(
            "This lesson's fault is in host code, which it takes as Python. Start from"
            f" {exercise.folder / 'broken.py'}."
        )
    try:
        version = exercise.version_from(read_text(path), file_name=path.name)
        kernel_file = exercise.folder / "kernel.cu"
        if version.host != version.text:
            version, kernel_file = version._replace(cuda=Source.from_file(path)), path
        exercise.compile(version)
    except (CompileError, HostCodeError) as error:
        text, count = re.subn(
            rf"^{re.escape(path.name)}, line (\d+):",
            lambda found: f"{path}:{found[1]}:",
            str(error),
            flags=re.MULTILINE,
        )
        raise CompileError(
            text if count or not error.line else f"{path}:{error.line}: {text}"
        ) from None
    verdict = judge(exercise, version)
    for finding in verdict.result.findings if verdict.result else ():
        file = kernel_file.parent / finding.file if finding.file else kernel_file
        print(f"{file}:{finding.line}: {finding}" if finding.line else f"{path}:1: {finding}")
    print(verdict)
    return int(not verdict.passed)
