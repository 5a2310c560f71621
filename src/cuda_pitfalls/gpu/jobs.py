"""A plan as a job that can be sent to a worker, and its variables as they come back."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cuda_pitfalls.gpu.messages import Answer, ArrayAddress, Call, Job, Rows, Slice, Transfer
from cuda_pitfalls.work.plan import (
    Argument,
    Array,
    Box,
    Buffer,
    Copy,
    Launch,
    Plan,
    ReadThrough,
    Step,
    Symbol,
    Write,
)


def job_for(plan: Plan, architecture: int, is_timed: bool) -> Job:
    modules, numbers = plan.modules, {each: n for n, each in enumerate(plan.buffers)}
    offsets, arena_bytes = plan.layout

    def portable(argument: Argument) -> bytes | ArrayAddress:
        if isinstance(argument, bytes):
            return argument
        return ArrayAddress(
            numbers[argument.buffer], argument.offset, isinstance(argument, ReadThrough)
        )

    def addresses_in(content: bytes | Array) -> list[tuple[int, ArrayAddress]]:
        found = plan.addresses_in(content)
        return [(at, ArrayAddress(numbers[buffer], offset)) for at, (buffer, offset) in found]

    def call_for(number: int, launch: Launch) -> Call:
        module = launch.kernel.module
        plain = ((n, each) for n, each in enumerate(launch.args) if isinstance(each, bytes))
        return Call(
            modules.index(module),
            module.cubin(architecture).symbol(launch.kernel.symbol),
            launch.grid,
            launch.block,
            launch.shared_mem,
            launch.cooperative,
            [portable(argument) for argument in launch.args],
            [(n, *each) for n, raw in plain for each in addresses_in(raw)],
            launch.has_more_shared_memory and number not in plan.refusals,
        )

    def rows_of(box: Box) -> Rows:
        if isinstance(box.memory, Buffer):
            return Rows(numbers[box.memory], *box[1:])
        return Rows(_key(plan, box.memory, architecture), *box[1:])

    def transfers_for(step: Step | None) -> Iterator[Transfer]:
        match step:
            case Write(to) | Copy(to) if isinstance(to.memory, tuple) and (
                to.memory[0] not in modules
            ):
                pass  # no kernel can see it
            case Buffer() if not step.call:
                for at, address in addresses_in(step.content):
                    yield Transfer(Rows(numbers[step], at), address)
            case Write(to, int(byte)):
                yield Transfer(rows_of(to), byte)
            case Write(to, content):
                yield Transfer(rows := rows_of(to), raw := np.asarray(content).tobytes())
                for at, address in addresses_in(raw):
                    yield Transfer(Rows(rows.memory, to.place_of(at)), address)
            case Copy(to, source):
                yield Transfer(rows_of(to), rows_of(source))

    calls, transfers = list[Call](), defaultdict[int, list[Transfer]](list)
    for step in plan.steps:
        if isinstance(step, Launch):
            calls.append(call_for(len(calls), step))
        for transfer in transfers_for(step):
            transfers[len(calls)].append(transfer)
    return Job(
        arena_bytes,
        [Slice(offsets[each], each.content.nbytes, each.is_pinned) for each in plan.buffers],
        [module.cubin(architecture).code for module in modules],
        {_key(plan, each, architecture): array.tobytes() for each, array in plan.variables.items()},
        calls,
        dict(transfers),
        any(each.has_variables for each in modules) or any(each.opts_in for each in calls),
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
