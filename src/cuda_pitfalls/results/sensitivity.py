"""How much rounding a learner's reference admits, found by shaking its inputs."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cuda_pitfalls.results.tolerance import Rounding, largest_in
from cuda_pitfalls.work.plan import Array

_SHAKES, _SHARE = 8, 2.0**-8  # a half can still tell so small a change


def rounding_of(
    reference: Callable[[Mapping[str, Any]], Any], inputs: Mapping[str, Any], answer: Any
) -> list[Rounding]:
    """One for each array of `answer`, which is what `reference` made of `inputs`."""
    arrays = {name: each for name, each in inputs.items() if isinstance(each, np.ndarray)}
    floats = {name: each for name, each in arrays.items() if each.dtype.kind in "fc"}
    longest = max((each.size for each in arrays.values()), default=1)
    step = max((float(np.finfo(each.dtype).eps) for each in floats.values()), default=0)
    parts = _parts(answer)

    @functools.cache
    def largest_input() -> float:
        return max(map(largest_in, floats.values()), default=0)

    @functools.cache
    def sensitivities() -> list[Array]:
        rng, found = np.random.default_rng(0), [np.zeros(part.shape) for part in parts]
        # A reference may refuse inputs that it did not choose. Then nothing more is forgiven.
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            for _ in range(_SHAKES if floats else 0):
                shaken = {
                    name: (each * (1 + rng.choice((-_SHARE, _SHARE), each.shape))).astype(
                        each.dtype
                    )
                    for name, each in floats.items()
                }
                others = _parts(reference({**inputs, **shaken}))
                for most, part, other in zip(found, parts, others, strict=True):
                    np.fmax(most, np.nan_to_num(abs(other - part), posinf=0) / _SHARE, out=most)
        return found

    def sensitivity(number: int) -> Array:
        return sensitivities()[number]

    return [
        Rounding(
            longest / (part.size or 1), step, largest_input, functools.partial(sensitivity, number)
        )
        for number, part in enumerate(parts)
    ]


def _parts(answer: Any) -> list[Array]:
    return [np.atleast_1d(each) for each in (answer if isinstance(answer, tuple) else (answer,))]
