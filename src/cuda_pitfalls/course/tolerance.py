"""How near a cell must be to its reference."""

from typing import NamedTuple, Self

import numpy as np

from cuda_pitfalls.plan import Array

_USUAL, _FEWEST_STEPS = 1e-5, 4


class Tolerance(NamedTuple):
    relative: float
    absolute: float

    @classmethod
    def chosen(cls, asked: float | None, output: Array, expected: Array) -> Self:
        """Unless one is asked for, none for whole numbers, and one to suit the type for floats."""
        if asked is not None:
            return cls(asked, asked)
        if output.dtype.kind not in "fc":
            return cls(0, 0)
        relative = max(_USUAL, _FEWEST_STEPS * float(np.finfo(output.dtype).eps))
        # Or an output of zeros would pass for any reference of small numbers.
        largest = float(np.max(abs(expected * 1.0), initial=0, where=np.isfinite(expected)))
        return cls(relative, relative * min(largest or 1, 1))

    def misses(self, output: Array, expected: Array) -> Array:
        wrong: Array = output != expected
        if (any(self) or expected.dtype.kind in "fc") and wrong.any():
            with np.errstate(all="ignore"):
                wrong[wrong] = ~np.isclose(output[wrong], expected[wrong], *self, equal_nan=True)
        return wrong
