"""What some lessons ask of a fix, beyond right values and no finding. Each says what is amiss."""

from collections.abc import Callable

from cuda_pitfalls.course import traffic
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.result import Result
from cuda_pitfalls.simulator.wording import SKIPPED_BARRIER


def every_thread_reaches_each_barrier(_: Exercise, __: Version, result: Result) -> str | None:
    if note := next((each for each in result.notes if each.startswith(SKIPPED_BARRIER)), None):
        return (
            f"not every thread reached every barrier. {note} Keep them alive, and guard their work."
        )
    return None


def launched_cooperatively(_: Exercise, __: Version, result: Result) -> str | None:
    if all(launch.cooperative or launch.block_count == 1 for launch in result.run.plan.launches):
        return None
    return (
        "it ended only because all blocks happened to run at once. Only a cooperative launch"
        " promises that."
    )


def moves_memory_well(slack: float) -> Callable[[Exercise, Version, Result], str | None]:
    """No bank conflict, and at most `slack` times the sectors that the arrays themselves fill."""

    def rule(_: Exercise, __: Version, result: Result) -> str | None:
        lines = result.traffic
        if conflicted := [each for each in lines if each.is_shared and each.cost > each.least]:
            return f"the cells are right, but {conflicted[0]}."
        moved = [each for each in lines if not each.is_shared]
        filled = sum(
            buffer.content.nbytes // traffic.SECTOR_BYTES + 2 for buffer in result.run.plan.buffers
        )
        if (cost := sum(each.cost for each in moved)) > slack * filled:
            worst = max(moved, key=lambda each: each.cost)
            return (
                f"the cells are right, but it moves {cost:,} sectors for arrays of about"
                f" {filled:,}: {worst}."
            )
        return None

    return rule
