"""Debug code splits some vector accesses into scalar ones, which hides their misalignment and
overstates their cost.

Where the optimised code has a wide access that the debug code lacks, it is simulated as well.
"""

import functools
import re

from cuda_pitfalls.compiler.module import Entry
from cuda_pitfalls.simulator.translate.program import Translation, translate
from cuda_pitfalls.work.plan import Plan

# The optimiser merges accesses only where a type promises more alignment than its members do.
_ALIGNED_TYPE = re.compile(
    r"(?:char|short|int|long|float|double|half|bfloat16)[24](?:_\w+)?\b|align|Complex"
)


def are_split(plan: Plan) -> bool:
    return any(is_own and _has_merged_accesses(kernel) for kernel, is_own in plan.kernels.items())


@functools.lru_cache(maxsize=64)
def _has_merged_accesses(kernel: Entry) -> bool:
    if not any(map(_ALIGNED_TYPE.search, kernel.module.source.texts)):
        return False
    written = _alignments(translate(kernel, False))
    return any(
        needed > written.get(key, 1) for key, needed in _alignments(translate(kernel, True)).items()
    )


def _alignments(program: Translation) -> dict[object, int]:
    """The strictest that each line needs of each thing that it reads or writes."""
    strictest: dict[object, int] = {}
    for op, roots in program.reach.accesses:
        for root in roots:
            key = op.place, op.kind, root
            strictest[key] = max(op.alignment, strictest.get(key, 1))
    return strictest
