"""Some faults show on no seed, or only on some. A run that found nothing tries these schedules."""

from collections.abc import Iterator, Sequence

from cuda_pitfalls.plan import Launch, Plan
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.simulator.translate.program import Program


def worth_trying(plan: Plan, programs: Sequence[Program]) -> Iterator[tuple[int, str]]:
    """Each with the words for when it would come about."""
    if any(_takes_turns(*pair) for pair in zip(plan.launches, programs, strict=True)):
        yield codes.ROTATED, "when the threads come to an atomic in another order than in this run"
    if any(map(_may_trust_the_active_mask, set(programs))):
        yield (
            codes.SPLIT,
            "when lanes of a warp come to __activemask() apart, as they may: it tells which lanes"
            " are there, and waits for none",
        )


def _takes_turns(launch: Launch, program: Program) -> bool:
    """A lock's first holder has no need of its first fence, nor its last holder of its last."""
    return program.hands_over and launch.block_count * launch.threads_per_block > 1


def _may_trust_the_active_mask(program: Program) -> bool:
    """Cooperative groups ask for it as well, and their group of active lanes can be synced."""
    return program.reads_active_mask and (
        program.syncs_warps
        or any("activemask" in text for text in program.kernel.module.source.texts)
    )
