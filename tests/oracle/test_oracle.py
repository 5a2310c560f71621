"""The simulator against what a real GPU computed; with a GPU, that GPU against it too."""

import re

import numpy as np
import pytest

from cuda_pitfalls.simulator.instructions import table
from tests.helpers import python
from tests.oracle import launches, matrices, opcodes, products
from tests.oracle.record import RECORDING

RECORDED = np.load(RECORDING)
EXACT = [family for family in opcodes.FAMILIES if family != "approximate"]

# PTX's stated errors: (relative, absolute, the largest input for which they are stated).
ERRORS = {
    "f32": (2**-21, 0, np.inf),
    "f64": (2**-51, 0, np.inf),
    "ftz.f64": (2**-19, 0, np.inf),
    "lg2": (2**-22, 2**-22, np.inf),
    "sin": (0, 2**-14.7, 100 * np.pi),
    "cos": (0, 2**-14.7, 100 * np.pi),
    "tanh.approx.f32": (2**-11, 0, np.inf),
    "f16": (2**-9.9, 2**-24, np.inf),
    "bf16": (2**-7, 0, np.inf),
}
# These use approximate instructions.
INEXACT_PROGRAMS = ("bodies", "fast_intrinsics", "math_float")


@pytest.mark.parametrize("family", EXACT)
def test_instructions_match_bit_for_bit(family, on):
    results = opcodes.results(family, on)
    assert [
        opcode for opcode, values in results.items() if (values != RECORDED[opcode]).any()
    ] == []


@pytest.mark.parametrize("family", matrices.FAMILIES)
def test_tensor_core_instructions_match_bit_for_bit(family, on):
    results = matrices.results(family, on)
    assert [
        opcode for opcode, values in results.items() if (values != RECORDED[opcode]).any()
    ] == []


@pytest.mark.parametrize("name", products.NAMES)
def test_tensor_core_kernels_match(name, on):
    for seed in range(2):
        for key, values in products.results(name, on, seed).items():
            np.testing.assert_allclose(values, RECORDED[key], 0, 1e-4 * (name == "attention"))


def numbers(opcode, bits):
    if "f16" not in opcode:
        return (bits.view("f8") if "f64" in opcode else bits.astype("u4").view("f4")).astype(float)
    halves = np.stack([bits, bits >> np.uint64(16)]).astype("u2")
    return (
        (halves.astype("u4") << 16).view("f4") if "bf16" in opcode else halves.view("f2")
    ).astype(float)


def test_approximate_instructions_are_within_their_stated_error(on):
    inputs = dict(
        zip(opcodes.opcodes("approximate"), opcodes.operands("approximate")[:, :, 0], strict=True)
    )
    for opcode, values in opcodes.results("approximate", on).items():
        relative, absolute, largest = [error for key, error in ERRORS.items() if key in opcode][-1]
        with np.errstate(invalid="ignore"):
            stated = ~(abs(numbers(opcode, inputs[opcode].copy())) > largest)
            ours, theirs = (numbers(opcode, each)[stated] for each in (values, RECORDED[opcode]))
        smallest = 2.0**-148 if "f32" in opcode else 0
        np.testing.assert_allclose(ours, theirs, relative, absolute + smallest, err_msg=opcode)


def test_every_entry_of_the_instruction_table_is_recorded():
    recorded = [opcode for family in opcodes.FAMILIES for opcode in opcodes.opcodes(family)]
    recorded.append("widen.shared")  # no GPU has it, and each `ldmatrix` above needs it
    for pattern, _ in table._factories:
        assert any(re.fullmatch(pattern, opcode) for opcode in recorded), pattern


def test_instructions_match_on_a_cpu_with_no_vector_extensions():
    python("""
        import platform
        from cuda_pitfalls.simulator.native import linking
        name, _ = linking.host()
        linking.host = lambda: ("x86-64" if platform.machine() == "x86_64" else name, "")
        from tests.oracle import test_oracle
        for family in ("bits", "floating", "atomic"):
            test_oracle.test_instructions_match_bit_for_bit(family, "simulator")
    """)


@pytest.mark.parametrize("name", launches.NAMES)
def test_programs_match(name, on):
    for seed in range(2):
        for key, values in launches.results(name, on, seed).items():
            if name in INEXACT_PROGRAMS and key.endswith("floats"):
                np.testing.assert_allclose(values, RECORDED[key], 2e-5, 1e-6)
            else:
                np.testing.assert_array_equal(values, RECORDED[key])
