"""For one run, the learner's names for a real CuPy mean the stand-in, and never for longer."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from cuda_pitfalls.hosts.cupy.api import link, modules
from cuda_pitfalls.hosts.cupy.api.kernels import RawKernel, RawModule

_SHARED = ("code", "options", "backend", "enable_cooperative_groups")
_REBUILT: dict[str, tuple[Callable[..., Any], str]] = {
    "RawKernel": (RawKernel, "name"),
    "RawModule": (RawModule, "name_expressions"),
}


@contextlib.contextmanager
def rebound(real: Mapping[str, ModuleType], function: Callable[..., Any]) -> Iterator[None]:
    """In the learner's modules, and in what `function` has closed over."""
    with contextlib.ExitStack() as undo:
        if real:
            stand_in = _stand_ins(real)
            spaces = (getattr(function, "__globals__", {}), *_own_modules().values())
            for space in {id(each): each for each in spaces}.values():
                for name, value in list(space.items()):
                    if (other := stand_in(value)) is not value:
                        undo.callback(space.__setitem__, name, value)
                        space[name] = other
            for cell in getattr(function, "__closure__", None) or ():
                with contextlib.suppress(ValueError):  # it is empty
                    if (other := stand_in(value := cell.cell_contents)) is not value:
                        undo.callback(setattr, cell, "cell_contents", value)
                        cell.cell_contents = other
        yield


@contextlib.contextmanager
def imports_forgotten() -> Iterator[None]:
    """A module that first imports CuPy meanwhile would keep the stand-in for good."""
    count = len(sys.modules)
    try:
        yield
    finally:
        if len(sys.modules) > count:
            new, own = list(sys.modules)[count:], _own_modules()
            ours = {id(v) for each in modules.modules().values() for v in _offered(each).values()}
            for name in new:
                if not ours.isdisjoint(map(id, own.get(name, {}).values())):
                    del sys.modules[name]


def _own_modules() -> dict[str, dict[str, Any]]:
    loaded = list(sys.modules.items())
    spaces = ((name, each.__dict__) for name, each in loaded if type(each) is ModuleType)
    return {
        name: space
        for name, space in spaces
        if link.is_own_file(space.get("__file__") or "<frozen", name)
    }


def _offered(module: ModuleType) -> dict[str, Any]:
    """The module itself, as "", and what is its own."""
    named = vars(module).items()
    makers = ((name, value, str(getattr(value, "__module__", ""))) for name, value in named)
    return {"": module} | {
        name: value
        for name, value, maker in makers
        if callable(value) and not maker.startswith(("numpy", "builtins", "typing"))
    }


def _stand_ins(real: Mapping[str, ModuleType]) -> Callable[[Any], Any]:
    by_id: dict[int, Any] = {}
    for path, module in modules.modules().items():
        if not (original := real.get(path)):
            continue
        # Not `vars`, which would make a lazy module such as cupy.testing load now.
        theirs = {"": original, **object.__getattribute__(original, "__dict__")}
        offered = _offered(module).items()
        by_id |= {id(theirs[name]): value for name, value in offered if name in theirs}

    def stand_in(value: Any) -> Any:
        kind = type(value)
        if kind.__name__ in _REBUILT and modules.is_cupys(kind.__module__) and value.code:
            make, more = _REBUILT[kind.__name__]
            return make(**{name: getattr(value, name) for name in (*_SHARED, more)})
        return by_id.get(id(value), value)

    return stand_in
