"""Compiles the marked functions, and tells Numba about pointers. Only the build imports this."""

import functools
import inspect
import operator
import sys
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import imputils, types
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import intrinsic, models, register_model, typeof_impl

from cuda_pitfalls.simulator.native import intrinsics
from cuda_pitfalls.simulator.native.intrinsics import WORD, cell
from cuda_pitfalls.simulator.native.marks import Function, Mark, marked
from cuda_pitfalls.simulator.native.pointers import Cells, Cursor, CursorClass, Struct


class _PointerType(types.Type):
    def __init__(self, pointer_class: type[Cursor]) -> None:
        self.pointer_class = pointer_class
        super().__init__(pointer_class.__name__)


def _numba_type(annotation: Any) -> Any:
    plain = {int: types.int64, bool: types.boolean, None: types.void}
    return plain[annotation] if annotation in plain else _PointerType(annotation)


def _signature(function: Function) -> Any:
    written = inspect.signature(function)
    arguments = (_numba_type(each.annotation) for each in written.parameters.values())
    return _numba_type(written.return_annotation)(*arguments)


def _compile(function: Function) -> Any:
    return numba.njit(
        _signature(function),
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        no_rewrites=True,
        _nrt=False,
    )(function)


def _as_intrinsic(function: Function) -> Any:
    emit = getattr(intrinsics, function.__name__)

    def typer(context: Any, *arguments: Any) -> Any:
        return _signature(function), lambda _, builder, __, values: emit(builder, *values)

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [context, *inspect.signature(function).parameters.values()]
    typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return intrinsic(typer)


def compile_marked() -> dict[Function, Any]:
    """Each compiled form also takes its function's place in the modules, where Numba looks."""
    modules = {sys.modules[function.__module__] for function in marked}
    compiled = {}
    for function, mark in marked.items():
        compiled[function] = (_as_intrinsic if mark is Mark.PRIMITIVE else _compile)(function)
        for names in map(vars, modules):
            names |= {name: compiled[function] for name in names if names[name] is function}
    return compiled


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
