"""Starts a command, and turns this package's errors into a message and an exit status."""

import gc
import sys
from collections.abc import Sequence

from cuda_pitfalls.cli import running
from cuda_pitfalls.support.errors import PitfallsError

_BAD_INPUT, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if words[:1] == ["run"]:
            gc.freeze()  # what was imported need not be searched again, nor at the exit
            return running.run(words[1:])
        from cuda_pitfalls.cli import commands  # a program need not wait for the lessons to load

        return commands.carry_out(words)
    except (PitfallsError, OSError) as error:
        print(error, file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
