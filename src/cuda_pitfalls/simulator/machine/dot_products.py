"""How a tensor core adds, bit for bit as on an H200.

Products are exact. They and the sum so far are lined up on the largest exponent, cut off 25 bits
below it, and added. The sum is then rounded: towards zero to a float, or to the nearest half.
"""

from cuda_pitfalls.simulator.native.marks import inline, native
from cuda_pitfalls.simulator.state.records import Factor, Fragment, Product

_KEPT_BITS, _LOWEST_EXPONENT = 25, -133
# The exponents of zero, and of what is not finite. A NaN's significand is 0.
_OF_ZERO, _NOT_FINITE = -1000, 10_000


@inline
def _field(form: Fragment, bits: int) -> int:
    return bits >> form.bits - 1 - form.exponent_bits & (1 << form.exponent_bits) - 1


@inline
def _bias(form: Fragment) -> int:
    return (1 << form.exponent_bits) - 1 >> 1


@native
def significand_of(form: Fragment, bits: int) -> int:
    is_negative = form.is_signed and bits >> form.bits - 1
    if form.exponent_bits == 0:
        return bits - (1 << form.bits) if is_negative else bits
    one, field = 1 << form.fraction_bits, _field(form, bits)
    size = bits >> form.bits - 1 - form.exponent_bits - form.fraction_bits & one - 1
    if field > 2 * _bias(form):
        size = 0 if size else 1
    elif field:
        size += one
    return -size if is_negative else size


@native
def exponent_of(form: Fragment, bits: int) -> int:
    field = _field(form, bits)
    if field > 2 * _bias(form):
        return _NOT_FINITE
    return max(field, 1) - _bias(form) if field or significand_of(form, bits) else _OF_ZERO


@inline
def _infinity(form: Fragment, is_negative: int) -> int:
    return is_negative << form.bits - 1 | 2 * _bias(form) + 1 << form.fraction_bits


@native
def _rounded(form: Fragment, value: int, exponent: int) -> int:
    """`value` has _KEPT_BITS below its point."""
    size, top = abs(value), _KEPT_BITS
    if size == 0:
        return 0
    while size >> top > 1:
        top += 1
    while size >> top == 0:
        top -= 1
    field = max(exponent + top - _KEPT_BITS + _bias(form), 1)
    dropped = min(field - _bias(form) - form.fraction_bits - exponent + _KEPT_BITS, 62)
    if dropped > 0 and form.bits == 16:
        size += (1 << dropped - 1) - 1 + (size >> dropped & 1)
    size = size >> dropped if dropped > 0 else size << -dropped
    bits = min((field - 1 << form.fraction_bits) + size, _infinity(form, 0))
    return bits | (value < 0 and bits != 0) << form.bits - 1


@inline
def _cut(value: int, places: int) -> int:
    """Towards zero."""
    size = abs(value) >> min(places, 62)
    return -size if value < 0 else size


@inline
def _sign_bits(significand: int) -> int:
    """Of an infinity: 1 for plus and 2 for minus. A NaN has both."""
    return (significand >= 0) + 2 * (significand <= 0)


@native
def _add_step(product: Product, a: Factor, i: int, b: Factor, j: int, sum_so_far: int) -> int:
    form = product.c
    start, own = significand_of(form, sum_so_far), exponent_of(form, sum_so_far)
    largest = max(own, _LOWEST_EXPONENT)
    for k in range(product.step):
        largest = max(largest, a.exponents[i + k] + b.exponents[j + k])
    if largest > _NOT_FINITE // 2:
        signs = _sign_bits(start) if own == _NOT_FINITE else 0
        for k in range(product.step):
            if a.exponents[i + k] + b.exponents[j + k] > _NOT_FINITE // 2:
                signs |= _sign_bits(a.significands[i + k] * b.significands[j + k])
        return (1 << form.bits - 1) - 1 if signs == 3 else _infinity(form, signs - 1)
    value = _cut(start << _KEPT_BITS - form.fraction_bits, largest - own)
    scale = _KEPT_BITS - 2 * product.a.fraction_bits
    for k in range(product.step):
        term = a.significands[i + k] * b.significands[j + k] << scale
        value += _cut(term, largest - a.exponents[i + k] - b.exponents[j + k])
    return _rounded(form, value, largest)


@native
def total(product: Product, a: Factor, i: int, b: Factor, j: int, bits: int) -> int:
    """Of the lines that start at `i` and `j`, and an element of c."""
    form = product.c
    if form.exponent_bits == 0:
        value = significand_of(form, bits)
        for k in range(product.k):
            value += a.significands[i + k] * b.significands[j + k]
        return min(max(value, -(1 << 31)), (1 << 31) - 1) if product.saturates else value
    for k in range(0, product.k, product.step):
        bits = _add_step(product, a, i + k, b, j + k, bits)
    return bits
