"""`@native`, and what Numba needs to know about pointers. Only the build imports this."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import imputils, types
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import intrinsic, models, register_model, typeof_impl

from cuda_pitfalls.simulator.native.pointers import Cells, Cursor, CursorClass, Struct

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

WORD = ir.IntType(64)
inlined_symbols: set[str] = set()
outlined_symbols: set[str] = set()


class _PointerType(types.Type):
    def __init__(self, pointer_class: type[Cursor]) -> None:
        self.pointer_class = pointer_class
        super().__init__(pointer_class.__name__)


def _numba_type(annotation: Any) -> Any:
    plain = {int: types.int64, bool: types.boolean, None: types.void}
    return plain[annotation] if annotation in plain else _PointerType(annotation)


def _signature(function: Callable[..., Any]) -> Any:
    written = inspect.signature(function)
    arguments = (_numba_type(each.annotation) for each in written.parameters.values())
    return _numba_type(written.return_annotation)(*arguments)


def _compile(function: Decorated, symbols: set[str]) -> Decorated:
    compiled = numba.njit(
        _signature(function),
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        no_rewrites=True,
        _nrt=False,
    )(function)
    symbols.update(each.fndesc.mangled_name for each in compiled.overloads.values())
    return cast(Decorated, compiled)


def native(function: Decorated) -> Decorated:
    """Compile a function of integers and pointers."""
    return _compile(function, set())


def inline(function: Decorated) -> Decorated:
    """Like `native`, and copied into each caller, so that constant arguments specialise it."""
    return _compile(function, inlined_symbols)


def rare(function: Decorated) -> Decorated:
    """Like `native`, and kept out of the loops that call it."""
    return _compile(function, outlined_symbols)


def primitive(emit: Callable[..., Any]) -> Callable[[Decorated], Decorated]:
    """Give a bare signature the body that `emit(builder, *arguments)` builds."""

    def define(function: Decorated) -> Decorated:
        def typer(context: Any, *arguments: Any) -> Any:
            return _signature(function), lambda _, builder, __, values: emit(builder, *values)

        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [context, *inspect.signature(function).parameters.values()]
        typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return cast(Decorated, intrinsic(typer))

    return define


def cell(builder: Any, address: Any, kind: Any = WORD) -> Any:
    return builder.inttoptr(address, kind.as_pointer())


class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, pointer: _PointerType) -> None:
        super().__init__(manager, pointer, WORD)


class _Fields(templates.AttributeTemplate):  # type: ignore[misc]
    key = _PointerType

    def generic_resolve(self, pointer: _PointerType, name: str) -> Any:
        if name == "address":
            return types.int64
        return _numba_type(cast(type[Struct], pointer.pointer_class).fields[name].type)


class _Indexing(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        pointer = arguments[0]
        if not isinstance(pointer, _PointerType):
            return None
        if len(arguments) == 3:
            return types.void(pointer, types.int64, types.int64)
        is_cells = issubclass(pointer.pointer_class, Cells)
        return (types.int64 if is_cells else pointer)(pointer, types.int64)


def _get_field(_: Any, builder: Any, pointer: Any, address: Any, name: str) -> Any:
    if name == "address":
        return address
    field = pointer.pointer_class.fields[name]
    at = builder.add(address, WORD(field.offset))
    return at if field.in_place else builder.load(cell(builder, at))


def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    field = signature.args[0].pointer_class.fields[name]
    value = context.cast(builder, arguments[1], signature.args[1], _numba_type(field.type))
    builder.store(value, cell(builder, builder.add(arguments[0], WORD(field.offset))))


def _index(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer_class = signature.args[0].pointer_class
    address, index, *value = arguments
    if issubclass(pointer_class, Struct):
        return builder.add(address, builder.mul(index, WORD(pointer_class.stride)))
    kind = ir.IntType(8 * pointer_class.stride)
    at = builder.gep(cell(builder, address, kind), [index], inbounds=True)
    if value:
        builder.store(builder.trunc(value[0], kind), at)
        return None
    return builder.zext(builder.load(at), WORD)


@functools.cache
def _cast_to(pointer_class: type[Cursor]) -> Any:
    def typer(_: Any, address: Any) -> Any:
        return _PointerType(pointer_class)(types.int64), lambda *given: given[3][0]

    return intrinsic(typer)


def _register() -> None:
    register_model(_PointerType)(_PointerModel)
    templates.infer_getattr(_Fields)
    imputils.lower_getattr_generic(_PointerType)(_get_field)
    imputils.lower_setattr_generic(_PointerType)(_set_field)
    for function, value in ((operator.getitem, ()), (operator.setitem, (types.Integer,))):
        templates.infer_global(function)(type("Indexing", (_Indexing,), {}))
        imputils.lower_builtin(function, _PointerType, types.Integer, *value)(_index)
    typeof_impl.register(CursorClass)(lambda pointer_class, _: _cast_type(pointer_class))


def _cast_type(pointer_class: type[Cursor]) -> Any:
    cpu_target.typing_context.refresh()
    cast_function = _cast_to(pointer_class)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(cast_function)


_register()
