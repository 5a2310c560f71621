"""One setting fixes the engine and the seed for a whole class."""

import os
import re
from typing import NamedTuple

from cuda_pitfalls.support.errors import UsageError

VARIABLE = "CUDA_PITFALLS_CLASS"


class ClassChoice(NamedTuple):
    engine: str  # what on="auto" means
    seed: int  # where every lab starts


def setting() -> ClassChoice:
    text = os.environ.get(VARIABLE) or "auto"
    if not (found := re.fullmatch(r"\s*(auto|gpu|simulator)\s*(?::\s*(\d{1,18})\s*)?", text)):
        raise UsageError(
            f"{VARIABLE} must be auto, gpu or simulator, with a seed if you wish, as in"
            f" simulator:7. It is {text!r}."
        )
    return ClassChoice(found[1], int(found[2] or 0))
