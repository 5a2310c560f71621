"""What an atomic or a warp reduction makes of two values. The name `update` is ours, not PTX's."""

from cuda_pitfalls.simulator.instructions.bits import LOGIC
from cuda_pitfalls.simulator.instructions.formats import FLOAT, Format
from cuda_pitfalls.simulator.instructions.integer import ARITHMETIC
from cuda_pitfalls.simulator.instructions.lanes import Lanes
from cuda_pitfalls.simulator.instructions.table import Instruction, instruction


@instruction(r"update\.(add|min|max|and|or|xor|exch|inc|dec)\.([sub](?:32|64))")
def _integer(name: str, t: str) -> Instruction:
    def compute(old: Lanes, b: Lanes) -> Lanes:
        if name == "inc":
            return (old >= b).select(0, old + 1)
        if name == "dec":
            return (old.equals(0) | (old > b)).select(b, old - 1)
        if name in LOGIC:
            return LOGIC[name][0](old, b)
        return b if name == "exch" else ARITHMETIC[name](old, b)

    return Instruction([t], [t, t], compute)


@instruction(rf"update\.add\.{FLOAT}")
def _floating(t: str) -> Instruction:
    form = Format.named(t)

    def compute(old: Lanes, b: Lanes, in_shared: Lanes) -> Lanes:
        exact = form.apply(Lanes.__add__)(old, b)
        if t != "f32":
            return exact
        flushed = Format.named(t, flushes=True).apply(Lanes.__add__)(old, b)
        return in_shared.equals(0).select(flushed, exact)

    return Instruction([form.register], [form.register, form.register, "u32"], compute)
