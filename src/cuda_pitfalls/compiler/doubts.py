"""Quick tests for whether another compilation could tell anything new. When unsure, it could."""

import re
from collections.abc import Collection

from cuda_pitfalls.compiler.ptx import Ptx, Variable, declaration
from cuda_pitfalls.compiler.source import Source, without_comments
from cuda_pitfalls.rounding import round_up

MAX_CONSTANT_BYTES, MAX_SHARED_BYTES = 64 * 1024, 48 * 1024

_ASSEMBLY = re.compile(r"\b(?:asm|__asm|__asm__)\b")
_BUILT_IN = re.compile(r"\b(?:__|cuda[A-Z])\w+|##")
# These mean the same from Volta on.
_ON_EVERY_CARD = re.compile(
    r"__(?:global|device|host|shared|constant|restrict|forceinline|noinline|align)__"
    r"|__(?:syncthreads|threadfence)\w*|__(?:shfl\w*|ballot|any|all|match_any|match_all)_sync"
    r"|__(?:syncwarp|activemask|nanosleep|ldg|expf|logf|sinf|cosf|fdividef|\w+_as_\w+)"
    r"|__(?:popc|ffs|clz|brev)(?:ll)?"
)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include\b[ \t]*["<]?([^">\n]*)', re.MULTILINE)
_WIDE_ATOMIC = re.compile(r"\b(?:atom|red)\.\S*(?:v[248]|b128)")
_SHARED = re.compile(r"^\s*(\.shared\b[^;]*);", re.MULTILINE)


def may_depend_on_card(source: Source, ptx: Ptx, empty_headers: Collection[str]) -> bool:
    """Whether it could be other code, or no code, for a card other than the one of `ptx`."""
    text, code = "\n".join(source.texts), _code(source)
    return bool(
        set(_INCLUDE.findall(text)) - {*empty_headers, *source.header_names}
        or not all(map(_ON_EVERY_CARD.fullmatch, set(_BUILT_IN.findall(code))))
        or _ASSEMBLY.search(code)
        or any(_WIDE_ATOMIC.search(each.body) for each in ptx.functions.values())
    )


def may_not_assemble(source: Source, ptx: Ptx) -> bool:
    """Whether ptxas, which turns PTX into a cubin, could refuse it."""
    bodies = (each.body for each in ptx.functions.values())
    variables = [
        *ptx.variables.values(),
        *(declaration(text) for body in bodies for text in _SHARED.findall(body)),
    ]
    return (
        _most_bytes(variables, "const") > MAX_CONSTANT_BYTES
        or _most_bytes(variables, "shared") > MAX_SHARED_BYTES
        or bool(_ASSEMBLY.search(_code(source)))
    )


def _code(source: Source) -> str:
    return "\n".join(map(without_comments, source.texts))


def _most_bytes(variables: list[Variable], space: str) -> int:
    """However they are ordered and padded."""
    inside = [each for each in variables if each.space == space]
    return sum(round_up(each.size, max(other.alignment for other in inside)) for each in inside)
