"""The table of CUDA's runtime functions. Each is a Python function, whose annotations are C's."""

import inspect
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar, get_args

Function = TypeVar("Function", bound=Callable[..., int | None])


class C(NamedTuple):
    type: str  # in stub.c
    code: str  # for `struct`


Word: TypeAlias = Annotated[int, C("word", "Q")]  # a size, a pointer or a handle
Int: TypeAlias = Annotated[int, C("int", "i")]
Flags: TypeAlias = Annotated[int, C("unsigned", "I")]
Dim3: TypeAlias = Annotated[tuple[int, int, int], C("Dim3", "3I")]
Sizes: TypeAlias = Annotated[tuple[int, int, int], C("Extent", "3Q")]
Pitched: TypeAlias = Annotated[tuple[int, int, int, int], C("Pitched", "4Q")]


@dataclass(frozen=True)
class Row:
    name: str
    handler: Callable[..., int | None]  # what it returns, if anything, stands in place of an error
    parameters: tuple[C, ...]
    layout: struct.Struct
    is_for_callbacks: bool  # whether a host function may call it

    def unpack(self, body: bytes) -> list[Any]:
        values = iter(self.layout.unpack(body))
        return [
            next(values) if len(code) == 1 else tuple(next(values) for _ in range(int(code[0])))
            for _, code in self.parameters
        ]


ROWS: list[Row] = []


def runtime(*names: str, is_for_callbacks: bool = False) -> Callable[[Function], Function]:
    """A function takes the `Runtime`, and then its C arguments. C passes those that have a default
    only under the last name."""

    def enter(handler: Function) -> Function:
        _, *declared = inspect.signature(handler).parameters.values()
        for name in names:
            passed = (each for each in declared if each.default is each.empty or name == names[-1])
            parameters = tuple(get_args(each.annotation)[1] for each in passed)
            layout = struct.Struct("<" + "".join(each.code for each in parameters))
            ROWS.append(Row(name, handler, parameters, layout, is_for_callbacks))
        return handler

    return enter
