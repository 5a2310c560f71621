"""`cuda-pitfalls run`: the program's output as it comes, and then its findings."""

import os
import stat
import sys
from collections.abc import Sequence

from cuda_pitfalls.hosts import command_line
from cuda_pitfalls.hosts.program import Program
from cuda_pitfalls.support import progress


def run(words: Sequence[str]) -> int:
    request = command_line.read("cuda-pitfalls run", words, needs_files=True)
    program = Program.from_file(*request.files, options=request.compiler_options)
    if program.warnings:
        print(program.warnings, file=sys.stderr)
    output, errors = os.fstat(1), os.fstat(2)
    goes_elsewhere = stat.S_ISREG(output.st_mode) and not os.path.samestat(output, errors)

    def pass_on(data: bytes, is_error: bool) -> None:
        if is_error or not goes_elsewhere:
            progress.make_way_for(data)
        stream = sys.stderr if is_error else sys.stdout
        stream.buffer.write(data)
        stream.flush()

    stdin = None if request.stdin is None else request.stdin.encode()
    try:
        done = program.run(request.args, stdin, request.options, pass_on)
    finally:
        progress.end_open_line()
    lines = []
    for finding in done.findings:
        line = f":{finding.line}" if finding.line else ""
        lines.append(f"{finding.file or request.files[0]}{line}: {finding}")
    lines += (f"Note: {note}" for note in done.notes)
    print(*lines, done.summary(f"exit status {done.status}"), sep="\n", file=sys.stderr)
    if request.wants_costs and not done.was_interrupted:
        print(done.costs(), file=sys.stderr)
    return done.status or int(bool(done.findings))
