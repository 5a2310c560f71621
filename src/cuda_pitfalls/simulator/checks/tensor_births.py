"""Follows NaNs and infinities through the tensor cores, once the workbench has their results."""

from cuda_pitfalls.simulator.checks import births
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import I64
from cuda_pitfalls.simulator.native.primitives import ones, peek
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.records import Fragment, Machine, Permutation, Product, Row

_HALVES = 2 * codes.WARP_SIZE  # of a register


@inline
def _form_of(fragment: Fragment) -> int:
    if fragment.bits == 32:
        return codes.FLOAT
    return codes.HALF if fragment.exponent_bits == 5 else codes.BFLOAT


@inline
def _result_tags(m: Machine, registers: Row, half: int) -> I64:
    return I64(births.tags_of(m, registers[half // _HALVES], 0, 0).address + 8 * (half % _HALVES))


@native
def _take(m: Machine, n: int, fragment: Fragment, first_register: int, index: int) -> int:
    """Make an element the `n`th operand. Returns a number that grows with its size."""
    halves = fragment.bits >> 4
    at = first_register * _HALVES + fragment.pieces[index] * halves
    bits = m.births.values[n] = peek(m.workbench.inputs.address + 2 * at, 2 * halves)
    m.births.tags[4 * n + halves - 1] = m.births.dealt[at + halves - 1]
    wild = births.wildness(_form_of(fragment), bits)
    return (wild * wild << 34) + (bits & ones(2 * halves) >> 1)  # a NaN outweighs two infinities


@native
def _multiply(m: Machine, pc: int, product: Product, registers: Row) -> None:
    """A result that is not finite is put down to its largest term, and the sum that it joined."""
    a, b, c, k = product.a, product.b, product.c, product.k
    forms = _form_of(c) * 0x1001 | _form_of(a) << 4 | _form_of(b) << 8
    for index in range(product.m * product.n if c.exponent_bits else 0):
        at = c.pieces[index] * (c.bits >> 4)
        result = peek(m.workbench.outputs.address + 2 * at, c.bits >> 3)
        to = _result_tags(m, registers, at)
        row, column, largest, chosen = index // product.n * k, index % product.n * k, -1, 0
        for step in range(k if births.wildness(_form_of(c), result) else 0):
            size = _take(m, 0, a, 0, row + step) + _take(m, 1, b, a.registers, column + step)
            if size > largest:
                largest, chosen = size, step
        _take(m, 0, a, 0, row + chosen)
        _take(m, 1, b, a.registers, column + chosen)
        _take(m, 2, c, a.registers + b.registers, index)
        births.tag_floats(m, pc, at % _HALVES >> 1, forms, result, to)


@rare
def on_result(m: Machine, pc: int) -> None:
    row = m.rows[pc]
    table, registers = Permutation(row.handler), m.rows[row.offset]
    for half in range(table.inputs * _HALVES):
        register = registers[table.outputs + half // _HALVES]
        m.births.dealt[half] = births.tag_of(m, pc, register, 0, half % _HALVES >> 1, half & 1)
    if row.variant == codes.MULTIPLY:
        _multiply(m, pc, Product(row.handler), registers)
        return
    halves = table.piece_bytes >> 1
    for half in range(table.outputs * _HALVES if halves else 0):
        source = table.sources[half // halves] * halves + half % halves
        _result_tags(m, registers, half)[0] = m.births.dealt[source]
