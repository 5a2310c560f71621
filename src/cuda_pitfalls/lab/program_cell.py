"""`%%cuda`: the rest of the cell is a whole program."""

import shlex

from cuda_pitfalls.hosts import command_line
from cuda_pitfalls.hosts.program import Program
from cuda_pitfalls.lab import interrupts
from cuda_pitfalls.support.errors import UsageError
from cuda_pitfalls.views import program_report


@interrupts.stoppable()
def cuda(line: str, cell: str) -> None:
    """Build this cell with nvcc, run it on the simulator, and check it.

    %%cuda [-I DIR] [-D NAME=VALUE] [--stdin TEXT] [--seed N] [--costs] [--on gpu] [-- ARGS]
    """
    from cuda_pitfalls.lab import watching  # widgets are slow to load

    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"Cannot read what follows %%cuda: {error}.") from None
    request = command_line.read("%%cuda", words, needs_files=False)
    program = Program("\n" + cell, request.compiler_options)  # the magic's own line is line 1
    run = program.run(request.args, (request.stdin or "").encode(), request.options)
    html, text = program_report.html(run, program.warnings), program_report.shortened(repr(run))
    watching.show_report(run, html, text)
    if run.was_interrupted:
        raise KeyboardInterrupt
    if request.wants_costs:
        print(run.costs())
