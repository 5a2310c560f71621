"""What may follow `cuda-pitfalls run` and `%%cuda`."""

import argparse
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from cuda_pitfalls.support.errors import UsageError
from cuda_pitfalls.work.outcome import Options

SUMMARY = "run a whole program on the simulator, and check it"


class Request(NamedTuple):
    files: list[str]
    compiler_options: list[str]
    args: list[str]
    stdin: str | None
    options: Options
    wants_costs: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}.\n{self.format_usage().rstrip()}")


def read(name: str, words: Sequence[str], needs_files: bool) -> Request:
    parser = _Parser(
        prog=name,
        usage=f"%(prog)s{' FILE...' * needs_files} [-I DIR] [-D NAME=VALUE] [OPTIONS] [-- ARGS]",
        description=f"{SUMMARY}. Other options go to nvcc, and those after -- to the program.",
        allow_abbrev=False,
    )
    parser.add_argument("files", nargs="*", metavar="FILE", help=argparse.SUPPRESS)
    parser.add_argument(
        "-I", action="append", default=[], metavar="DIR", help="a folder of headers"
    )
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="a macro")
    parser.add_argument("--stdin", metavar="TEXT", help="the program's input")
    parser.add_argument(
        "--seed", type=int, default=0, help="picks the order of threads and streams"
    )
    parser.add_argument("--patience", type=float, default=1, help="multiplies the time limits")
    parser.add_argument(
        "--on", choices=("simulator", "gpu"), default="simulator", help="gpu runs it on both"
    )
    parser.add_argument("--costs", action="store_true", help="count each line's memory traffic")
    words = list(words)
    split = words.index("--") if "--" in words else len(words)
    given, others = parser.parse_known_intermixed_args(words[:split])
    if needs_files and not given.files:
        parser.error("name at least one source file")
    if given.files and not needs_files:
        parser.error(f"the program's arguments must follow --, and {given.files[0]!r} does not")
    for_nvcc = [*(f"-I{each}" for each in given.I), *(f"-D{each}" for each in given.D), *others]
    options = Options(given.on, given.seed, given.patience)
    return Request(given.files, for_nvcc, words[split + 1 :], given.stdin, options, given.costs)
