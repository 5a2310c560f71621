"""Some faults show on no seed, or only on some. A run that found nothing tries these schedules."""

import functools
from collections.abc import Iterator, Sequence

from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.translate.program import Translation
from cuda_pitfalls.simulator.translate.reach import ANYWHERE
from cuda_pitfalls.work.plan import Plan


def worth_trying(
    plan: Plan, programs: Sequence[Translation], seed: int
) -> Iterator[tuple[int, int, str]]:
    """Each with its seed, and the words for when it would come about."""
    kinds = {
        (program, launch.cooperative)
        for program, launch in zip(programs, plan.launches, strict=False)
        if not launch.is_a_librarys
    }
    if any(_takes_turns(*each) for each in kinds):
        # The same two orders for every seed, so that what they find does not depend on it.
        when = "when the threads come to an atomic in another order than in this run"
        if seed:
            yield codes.USUAL, 0, when
        yield codes.ROTATED, 0, when
    if any(_may_trust_the_active_mask(program) for program, _ in kinds):
        yield (
            codes.SPLIT,
            seed,
            "when lanes of a warp come to __activemask() apart, as they may: it tells which lanes"
            " are there, and waits for none",
        )


@functools.lru_cache(maxsize=64)
def _takes_turns(program: Translation, is_cooperative: bool) -> bool:
    """A lock's first holder has no need of its first fence, nor its last holder of its last."""
    return any(op.order & (codes.ACQUIRES | codes.RELEASES) for op in program.code.ops) and any(
        op.kind == codes.ATOMIC and op.order & codes.OBSERVES
        for op, roots in program.reach.accesses
        if roots - {ANYWHERE} or not is_cooperative  # not the atomic within `grid.sync()`
    )


@functools.lru_cache(maxsize=64)
def _may_trust_the_active_mask(program: Translation) -> bool:
    """Cooperative groups ask for it as well, and their group of active lanes can be synced."""
    is_named = any("activemask" in text for text in program.kernel.module.source.texts)
    return (is_named or program.syncs_warps) and any(
        op.kind == codes.COLLECTIVE and op.variant == codes.ACTIVE_MASK for op in program.code.ops
    )
