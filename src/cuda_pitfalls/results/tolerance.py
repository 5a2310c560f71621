"""How near a cell must be to its reference."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cuda_pitfalls.work.plan import Array

_FOR_FLOATS, _FOR_DOUBLES, _FEWEST_STEPS = 1e-5, 1e-9, 4
_AT_WORST = 20  # times the usual, if all errors have one sign
_SLIGHT = 0.01  # of a cell's scale; a larger difference is not put down to rounding


class Rounding(NamedTuple):
    """What is known of the arithmetic behind each cell."""

    terms: float  # inputs to a cell
    input_step: float  # the coarsest float input's epsilon, or 0
    largest_input: Callable[[], float]
    # For each cell, how far it moves when each input changes by a small share, over that share.
    # It is the size of the terms, even where they cancel.
    sensitivity: Callable[[], Array | float]


UNKNOWN_ROUNDING = Rounding(1, 0, float, float)


def largest_in(array: Array) -> float:
    return float(np.max(abs(array * 1.0), initial=0, where=np.isfinite(array)))


class Tolerance:
    """Unless one is `asked` for: none for whole numbers, and for floats what rounding explains."""

    def __init__(
        self, asked: float | None, dtype: np.dtype[Any], expected: Array, rounding: Rounding
    ) -> None:
        self.asked, self._dtype = asked, dtype
        self._expected, self.rounding = expected, rounding
        # The share that was asked for, or 0 for whole numbers. None leaves it to rounding.
        self._fixed = 0 if asked is None and dtype.kind not in "fc" else asked
        self.is_exact = self._fixed == 0

    def misses(self, output: Array) -> Array:
        wrong: Array = output != self._expected
        if wrong.any() and not (self.is_exact and self._expected.dtype.kind not in "fc"):
            self._forgive(output, wrong, self._plain(self._expected[wrong]))
            # The sensitivity takes several runs of the reference.
            if self._fixed is None and self._are_slight(output, wrong).any():
                self._forgive(output, wrong, self.allowed[wrong])
        return wrong

    def could_be_rounding(self, output: Array, wrong: Array) -> bool:
        if not self._are_slight(output, wrong).all():
            return False
        usual = Tolerance(None, self._dtype, self._expected, self.rounding).allowed[wrong]
        coarse = self.rounding.input_step * abs(self._expected[wrong])
        return bool((self._distances(output, wrong) <= _AT_WORST * np.fmax(usual, coarse)).all())

    def needed(self, output: Array, wrong: Array) -> float:
        """The least power of ten that, if asked for, would pass these cells."""
        shares = self._distances(output, wrong) / (1 + abs(self._expected[wrong]))
        return float(10.0 ** math.ceil(math.log10(shares.max())))

    @functools.cached_property
    def allowed(self) -> Array:
        """The largest difference that passes, for each cell."""
        plain = self._plain(self._expected)
        if self._fixed is not None:
            return plain
        share = max(self._usual, _FEWEST_STEPS * self._drift)
        allowed: Array = np.fmax(plain, share * self.rounding.sensitivity())
        return allowed

    def _plain(self, expected: Array) -> Array:
        """What is allowed for these of the cells, whatever their terms."""
        sizes = np.nan_to_num(abs(expected * 1.0).astype(float), posinf=0)
        if self._fixed is not None:
            return np.asarray(self._fixed * (1 + sizes))
        share = max(self._usual, _FEWEST_STEPS * float(np.finfo(self._dtype).eps), self._drift)
        # Not a plain 1, or an output of zeros would pass for any reference of small numbers.
        return np.asarray(share * (sizes + min(largest_in(self._expected) or 1, 1)))

    @property
    def _usual(self) -> float:
        floats = (each for each in (self._dtype, self._expected.dtype) if each.kind in "fc")
        step = max(self.rounding.input_step, *(float(np.finfo(each).eps) for each in floats))
        return _FOR_DOUBLES if step < _FOR_DOUBLES else _FOR_FLOATS

    @property
    def _drift(self) -> float:
        """Of a long sum. Its errors mostly cancel, and halves are usually added up as floats."""
        step = min(np.finfo(self._dtype).eps, np.finfo(np.float32).eps)
        return float(step) * math.sqrt(self.rounding.terms)

    def _distances(self, output: Array, wrong: Array) -> Array:
        wide = np.result_type(output, self._expected, float)
        with np.errstate(all="ignore"):
            distances: Array = abs(output[wrong].astype(wide) - self._expected[wrong])
        return distances

    def _forgive(self, output: Array, wrong: Array, allowed: Array) -> None:
        is_near = (self._distances(output, wrong) <= allowed) & (allowed > 0)
        wrong[wrong] = ~(is_near | (np.isnan(output[wrong]) & np.isnan(self._expected[wrong])))

    def _are_slight(self, output: Array, wrong: Array) -> Array:
        if self._dtype.kind not in "fc":
            return np.zeros(1, bool)
        scale = max(largest_in(self._expected), self.rounding.largest_input())
        return self._distances(output, wrong) <= _SLIGHT * scale
