"""What each arithmetic instruction computes, written once for any number of lanes."""

from cuda_pitfalls.simulator.instructions import atomic, bits, convert, floating, integer
from cuda_pitfalls.simulator.instructions.table import Instruction, lookup

__all__ = ["Instruction", "atomic", "bits", "convert", "floating", "integer", "lookup"]
