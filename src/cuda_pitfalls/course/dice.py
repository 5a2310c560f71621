"""Where an exercise's inputs come from. A negative seed makes them fill their type's range."""

import numpy as np

from cuda_pitfalls.work.plan import Array

KINDS = 7  # of hard input
EXTREMES_AT_THE_ENDS = (-5, -3)  # seeds that put the highest value last, and the lowest
_SCALES = (2.0**-2, 2.0**-20, 2.0**10)  # powers of two, which keep float arithmetic exact


class Dice(np.random.Generator):
    def __init__(self, seed: int) -> None:
        super().__init__(np.random.PCG64(abs(seed)))
        self._seed, self.has_widened = seed, False

    def widened(self, usual: Array, terms: int = 1, factors: int = 1, signed: bool = True) -> Array:
        """`usual`, which is easy to read; or, for a negative seed, hard values in its place.

        A sum of `terms` products, each of `factors` such values, is exact in any order.
        """
        if self._seed >= 0 or not usual.size:
            return usual
        self.has_widened = True
        is_float = usual.dtype.kind == "f"
        capacity = 2 ** np.finfo(np.float32).nmant if is_float else np.iinfo(usual.dtype).max
        high = int((capacity // terms) ** (1 / factors))
        low = -high - (terms == factors == 1) if signed and usual.dtype.kind != "u" else 0
        values = self._spread(low, high, usual.size).astype(usual.dtype).reshape(usual.shape)
        return values * _SCALES[self._seed % len(_SCALES)] if is_float else values

    def _spread(self, low: int, high: int, size: int) -> Array:
        anywhere = self.integers(low, high, size, endpoint=True)
        match self._seed // 2 % KINDS:  # the last bit chooses the kind of schedule
            case 0:
                return anywhere >> self.integers(0, high.bit_length() + 1, size)
            case 1:
                return self.choice(np.array([low, 0, 1, high]), size)
            case 2:
                return np.minimum(-abs(anywhere), -1) if low else high - anywhere // 2
            case 3:
                return np.full(size, anywhere[0])
            case 4 | 5 as way:
                # The highest and the lowest stand alone, at the two ends.
                anywhere //= 2
                anywhere[[0, -1]] = (low, high) if way == 4 else (high, low)
        return anywhere
