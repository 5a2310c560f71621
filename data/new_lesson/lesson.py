"""The last thread reads past its array. The course's docs/lessons.md has every field."""

import numpy as np

from cuda_pitfalls.authoring import Dice, Exercise, Lesson, Problem, size


def steps(rng: Dice, n: int) -> Problem:
    """The inputs by name, and the right answer. It may ask for any of the knobs."""
    values = rng.widened(rng.integers(1, 100, n, dtype=np.int32), terms=2)
    return Problem({"values": values}, np.roll(values, -1) - values)


LESSON = Lesson(
    title="The last step is wrong",
    exercise=Exercise(
        task="Give the step from each value to the next, and from the last to the first.",
        knobs=[size("n", 1, 1000, 40)],
        problem=steps,
        finding="out-of-bounds",
    ),
    hints=["Which cell is wrong?", "Which values does the last thread read?"],
)
