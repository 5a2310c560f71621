"""Finds the instruction for an opcode. An opcode with any modifier that is not listed has none."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuda_pitfalls.simulator.instructions.lanes import Lanes
from cuda_pitfalls.simulator.state import codes

Compute = Callable[..., Lanes | tuple[Lanes, ...]]

SLOW = 40  # the cost of an instruction that is computed one lane at a time


@dataclass(frozen=True)
class Instruction:
    outputs: Sequence[str]
    inputs: Sequence[str]
    compute: Compute
    moves: Sequence[int] = ()  # inputs whose bits it only moves about
    unset_rule: int = codes.MIXES_BITS
    rounding: str = "rn"  # the CPU's mode while it runs
    cost: int = 1


Factory = Callable[..., Instruction | None]
_factories: list[tuple[str, Factory]] = []


def instruction(pattern: str) -> Callable[[Factory], Factory]:
    """The factory gets the pattern's groups, each "" if it took no part."""

    def register(factory: Factory) -> Factory:
        _factories.append((pattern, factory))
        return factory

    return register


@functools.cache
def lookup(opcode: str) -> Instruction | None:
    name = opcode.partition(".")[0]
    for pattern, factory in _factories:
        if name in pattern and (found := re.fullmatch(pattern, opcode)):
            return factory(*found.groups(""))
    return None
