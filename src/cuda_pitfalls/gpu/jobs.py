"""A plan as a job that can be sent to a worker, and its variables as they come back."""

import numpy as np

from cuda_pitfalls.gpu.messages import Answer, ArrayAddress, Call, Job, Slice
from cuda_pitfalls.work.plan import Argument, Array, Launch, Plan, ReadThrough, Symbol


def job_for(plan: Plan, architecture: int, is_timed: bool) -> Job:
    modules, numbers = plan.modules, plan.numbers
    offsets, arena_bytes = plan.layout

    def portable(argument: Argument) -> bytes | ArrayAddress:
        if isinstance(argument, bytes):
            return argument
        return ArrayAddress(
            numbers[argument.buffer], argument.offset, isinstance(argument, ReadThrough)
        )

    def call_for(launch: Launch) -> Call:
        module = launch.kernel.module
        return Call(
            modules.index(module),
            module.cubin(architecture).symbol(launch.kernel.symbol),
            launch.grid,
            launch.block,
            launch.shared_mem,
            launch.cooperative,
            [portable(argument) for argument in launch.args],
        )

    return Job(
        arena_bytes,
        [Slice(offsets[each], each.content.nbytes, each.is_pinned) for each in plan.buffers],
        [module.cubin(architecture).code for module in modules],
        {_key(plan, each, architecture): array.tobytes() for each, array in plan.variables.items()},
        [call_for(launch) for launch in plan.launches],
        any(module.has_variables for module in modules),
        is_timed,
    )


def variables_in(answer: Answer, plan: Plan, architecture: int) -> dict[Symbol, Array]:
    found = {}
    for symbol, given in plan.variables.items():
        content = bytearray(answer.variables[_key(plan, symbol, architecture)])
        found[symbol] = np.frombuffer(content, given.dtype).reshape(given.shape)
    return found


def _key(plan: Plan, symbol: Symbol, architecture: int) -> tuple[int, str]:
    module, name = symbol
    return plan.modules.index(module), module.cubin(architecture).symbol(name)
