"""The tensor cores: dealing a warp's registers out anew, and multiplying the matrices in them.

The rows of an instruction's registers start at its own row's offset, outputs first.
"""

from cuda_pitfalls.simulator.checks import tensor_births, tiles, unset
from cuda_pitfalls.simulator.machine import dot_products
from cuda_pitfalls.simulator.native.marks import inline, native, rare
from cuda_pitfalls.simulator.native.pointers import U32
from cuda_pitfalls.simulator.native.primitives import copy, peek, poke
from cuda_pitfalls.simulator.state import codes
from cuda_pitfalls.simulator.state.codes import WARP_SIZE
from cuda_pitfalls.simulator.state.records import (
    Factor,
    Fragment,
    Machine,
    Permutation,
    Product,
    Row,
)
from cuda_pitfalls.simulator.state.registers import slot_of

_REGISTER_BYTES = 4 * WARP_SIZE


@inline
def _place(m: Machine, register: Row, is_shadow: int) -> int:
    return unset.shadow_of(m, register, 0) if is_shadow else slot_of(m, register, 0)


@native
def _take_in(m: Machine, registers: Row, count: int, is_shadow: int) -> None:
    for n in range(count):
        to = m.workbench.inputs.address + n * _REGISTER_BYTES
        copy(to, _place(m, registers[n], is_shadow), _REGISTER_BYTES)


@native
def _hand_out(m: Machine, registers: Row, count: int, is_shadow: int, lanes: int) -> None:
    for n in range(count):
        to = U32(_place(m, registers[n], is_shadow))
        results = U32(m.workbench.outputs.address + n * _REGISTER_BYTES)
        for lane in range(WARP_SIZE):
            if lanes >> lane & 1:
                to[lane] = results[lane]


@native
def _permute(m: Machine, table: Permutation) -> None:
    inputs, outputs = m.workbench.inputs.address, m.workbench.outputs.address
    width, sources = table.piece_bytes, table.sources
    for piece in range(table.outputs * _REGISTER_BYTES // width):
        poke(outputs + piece * width, width, peek(inputs + sources[piece] * width, width))


@inline
def _element(fragment: Fragment, registers: int, index: int) -> int:
    width = fragment.bits >> 3
    return peek(registers + fragment.pieces[index] * width, width)


@inline
def _set_result(m: Machine, c: Fragment, index: int, bits: int) -> None:
    poke(m.workbench.outputs.address + c.pieces[index] * (c.bits >> 3), c.bits >> 3, bits)


@native
def _take_apart(factor: Factor, fragment: Fragment, registers: int, count: int) -> None:
    for index in range(count):
        bits = _element(fragment, registers, index)
        factor.significands[index] = dot_products.significand_of(fragment, bits)
        factor.exponents[index] = dot_products.exponent_of(fragment, bits)


@native
def _multiply(m: Machine, product: Product, a: int, b: int, c: int) -> None:
    bench, n, k = m.workbench, product.n, product.k
    _take_apart(bench.a, product.a, a, product.m * k)
    _take_apart(bench.b, product.b, b, n * k)
    for i in range(product.m):
        for j in range(n):
            start = _element(product.c, c, i * n + j)
            total = dot_products.total(product, bench.a, i * k, bench.b, j * k, start)
            _set_result(m, product.c, i * n + j, total)
    m.work += product.m * n * k // 2


@native
def _spoiled_lines(fragment: Fragment, shadows: int, lines: int, k: int) -> int:
    spoiled = 0
    for index in range(lines * k):
        spoiled |= (_element(fragment, shadows, index) != 0) << index // k
    return spoiled


@native
def _multiply_shadows(m: Machine, product: Product, a: int, b: int, c: int) -> None:
    """An unset element spoils only the results that it goes into."""
    rows = _spoiled_lines(product.a, a, product.m, product.k)
    columns = _spoiled_lines(product.b, b, product.n, product.k)
    for i in range(product.m):
        for j in range(product.n):
            index = i * product.n + j
            is_unset = (rows >> i | columns >> j) & 1 or _element(product.c, c, index)
            _set_result(m, product.c, index, -1 if is_unset else 0)


@native
def _work_out(m: Machine, row: Row, is_shadow: int) -> None:
    if row.variant == codes.PERMUTE:
        _permute(m, Permutation(row.handler))
        return
    product, a = Product(row.handler), m.workbench.inputs.address
    b = a + product.a.registers * _REGISTER_BYTES
    c = b + product.b.registers * _REGISTER_BYTES
    if is_shadow:
        _multiply_shadows(m, product, a, b, c)
    else:
        _multiply(m, product, a, b, c)


@rare
def operate(m: Machine, pc: int, lanes: int) -> None:
    row = m.rows[pc]
    tiles.on_meeting(m, pc, lanes)
    if row.variant == codes.AGREE_ON_TILE:
        tiles.on_tile(m, pc, lanes)
        return
    outputs, inputs = Permutation(row.handler).outputs, Permutation(row.handler).inputs
    registers, origin = m.rows[row.offset], 0
    for n in range(outputs, outputs + inputs if m.warp.unset_slots else 0):
        origin = unset.origin_of(m, registers[n], 0) or origin
    for is_shadow in range(2 if m.warp.unset_slots else 1):
        _take_in(m, registers[outputs], inputs, is_shadow)
        _work_out(m, row, is_shadow)
        if m.births.address and not is_shadow:
            tensor_births.on_result(m, pc)
        _hand_out(m, registers, outputs, is_shadow, lanes)
    if origin and row.variant == codes.MULTIPLY:
        origin += m.origins[origin].is_copy
    for n in range(outputs if m.warp.unset_slots else 0):
        unset.relabel(m, registers[n], 0, origin)
