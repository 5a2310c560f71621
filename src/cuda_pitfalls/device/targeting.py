"""A plan with its kernels as one card would have them: `__CUDA_ARCH__` may change any line."""

import contextlib
from dataclasses import replace

from cuda_pitfalls.compiler.module import Entry, Module
from cuda_pitfalls.compiler.ptx import source_name
from cuda_pitfalls.simulator.translate.program import translate
from cuda_pitfalls.support.errors import CannotSimulateError, CompileError, UsageError
from cuda_pitfalls.work.card import Card
from cuda_pitfalls.work.plan import Array, Plan, Symbol


def plan_for(card: Card, plan: Plan) -> Plan:
    if all(_module_for(card, module) is module for module in plan.modules):
        return plan
    kernels = {each: kernel_for(card, each) for each in {each.kernel for each in plan.launches}}
    return Plan(
        plan.buffers,
        tuple(replace(launch, kernel=kernels[launch.kernel]) for launch in plan.launches),
        {_symbol_for(card, symbol, array): array for symbol, array in plan.variables.items()},
    )


def kernel_for(card: Card, kernel: Entry) -> Entry:
    module = _module_for(card, kernel.module)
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


def _symbol_for(card: Card, symbol: Symbol, array: Array) -> Symbol:
    module, name = _module_for(card, symbol[0]), source_name(symbol[1])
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
