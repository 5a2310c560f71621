"""Kernels and variables as one card would have them: `__CUDA_ARCH__` may change any line."""

import contextlib

from cuda_pitfalls.compiler.module import Entry, Module
from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.simulator.translate.program import translate
from cuda_pitfalls.support.errors import CannotSimulateError, CompileError, UsageError
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.plan import Array, Symbol


def kernel_for(card: Card, kernel: Entry) -> Entry:
    module = _module_for(card, kernel.module)
    if module is kernel.module:
        return kernel
    found = module.kernels_named(module.respelled(kernel.symbol))
    if not found or _layout(found[0]) != _layout(kernel):
        raise _differs(card, f"the kernel `{kernel.name}` is missing or has other parameters")
    return found[0]


def _module_for(card: Card, module: Module) -> Module:
    try:
        module = module.for_architecture(card.architecture)
    except CompileError as error:
        raise CompileError(f"{_for_the(card)}, {error}", error.line) from None
    if module.may_call_undefined:
        # ptxas would refuse every kernel for one's call. Translating that one names the line.
        for kernel in module.kernels:
            with contextlib.suppress(CannotSimulateError):
                translate(kernel, False)
    return module


def symbol_for(card: Card, symbol: Symbol, array: Array) -> Symbol:
    module, name = _module_for(card, symbol[0]), source_name(symbol[1])
    if module is symbol[0]:
        return symbol
    try:
        variable = module.variable(name)
    except UsageError:
        raise _differs(card, f"the variable `{name}` is missing") from None
    if variable.size < array.nbytes:
        raise _differs(card, f"the variable `{name}` has only {variable.size:,} bytes")
    return module, variable.name


def _layout(kernel: Entry) -> list[tuple[int, int]]:
    return [(each.offset, each.size) for each in kernel.parameters]


def _for_the(card: Card) -> str:
    return f"For the {card.name} (compute capability {card.architecture / 10})"


def _differs(card: Card, what: str) -> CompileError:
    return CompileError(
        f"{_for_the(card)}, {what}. What host code sees must not depend on __CUDA_ARCH__."
    )
