"""CuPy's array functions, by how each is made of NumPy's."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda_pitfalls.hosts.cupy.api import arrays, memory
from cuda_pitfalls.hosts.cupy.api.arrays import FUNCTIONS, computed, ndarray, shown, viewed
from cuda_pitfalls.hosts.cupy.api.link import Partial, ask, link, refuse
from cuda_pitfalls.hosts.cupy.api.streams import Stream, get_current_stream

_VIEWING = """array_split atleast_1d atleast_2d atleast_3d broadcast_to diagonal expand_dims flip
    fliplr flipud hsplit imag moveaxis ravel real reshape rot90 split squeeze swapaxes transpose
    vsplit lib.stride_tricks.sliding_window_view"""
_MOVING = """append column_stack concatenate diag dstack hstack pad repeat roll stack tile tril triu
    vstack"""
_COMPUTING = """all amax amin angle any arange argmax argmin argsort around average clip convolve
    correlate count_nonzero cumprod cumsum diff dot einsum eye identity indices inner interp isin
    kron linalg.norm linspace logspace max mean median meshgrid min nan_to_num nanmax nanmean nanmin
    nansum outer percentile prod ptp round searchsorted sort std sum tensordot trace tri var vdot
    argpartition array_equal corrcoef cov cross digitize gradient linalg.cholesky linalg.det
    linalg.inv linalg.matrix_power linalg.solve nanargmax nanargmin nanstd packbits partition
    quantile take_along_axis tril_indices triu_indices unpackbits unravel_index"""
_WAITING = "argwhere bincount flatnonzero histogram nonzero unique"  # for the size of the result
# Of all those, these may begin with a list. The others need an array.
_TAKING_LISTS = """angle append around atleast_1d atleast_2d atleast_3d average column_stack
    concatenate cross diag diff dstack gradient hstack imag indices kron linspace logspace
    nan_to_num percentile quantile real round stack tile tril triu unravel_index vstack"""
_SHOWING = "__bool__ __complex__ __float__ __format__ __int__ __repr__ __str__ item tobytes tolist"
_OF_LAYOUTS = "may_share_memory ndim result_type shape shares_memory size"
_METHODS = """all any argmax argmin argsort clip conj conjugate cumprod cumsum diagonal dot max mean
    min nonzero prod ptp ravel repeat round squeeze std sum swapaxes take trace var"""
_ASSERTIONS = "allclose array_almost_equal array_equal array_less"
_DRAWS = """beta binomial choice exponential gamma integers lognormal normal permutation poisson
    rand randint randn random random_sample standard_normal uniform"""


def _offered(function: Callable[..., Any]) -> Callable[..., Any]:
    FUNCTIONS[function.__name__] = function
    return function


@_offered
def empty(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    return ndarray(shape, dtype, order=order)


@_offered
def empty_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    return arrays.empty_like(_layout_of(a), dtype, order, shape)


def _filled(make: Callable[..., ndarray], value: int, *args: Any, **options: Any) -> ndarray:
    made = make(*args, **options)
    if value:
        made.fill(value)
    else:
        made.data.memset_async(0, made.nbytes)
    return made


@_offered
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    made = empty(shape, np.asarray(_layout_of(fill_value), dtype).dtype, order)
    made.fill(fill_value)
    return made


@_offered
def full_like(a: Any, fill_value: Any, *args: Any, **options: Any) -> Any:
    made = empty_like(a, *args, **options)
    made.fill(fill_value)
    return made


@_offered
def array(
    obj: Any,
    dtype: Any = None,
    copy: Any = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> Any:
    if isinstance(obj, ndarray):
        made = obj.astype(dtype or obj.dtype, order or "K", copy=copy)
    elif _holds_arrays(obj):
        made = computed(np.array, (obj, dtype), {}, "compute" if dtype else "move")
    else:
        content = np.asarray(obj, dtype)
        content = content.astype(content.dtype.newbyteorder("="), copy=False)
        order = "CF"[content.flags.fnc] if order in (None, "K", "A") else order
        (made := ndarray(content.shape, content.dtype, order=order)).set(content)
        if blocking:
            get_current_stream().synchronize()
    return made[(None,) * (ndmin - made.ndim)] if ndmin > made.ndim else made


def _holds_arrays(value: Any) -> bool:
    if isinstance(value, list | tuple) and value:
        return _holds_arrays(value[0])
    return isinstance(value, ndarray)


@_offered
def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, **more: Any) -> Any:
    return array(a, dtype, copy, order, **more)


@_offered
def asnumpy(
    a: Any, stream: Stream | None = None, order: Any = "C", out: Any = None, blocking: bool = True
) -> Any:
    return (
        a.get(stream, order, out, blocking)
        if isinstance(a, ndarray)
        else np.asarray(a, None, order)
    )


@_offered
def frombuffer(*args: Any, **options: Any) -> Any:
    return array(np.frombuffer(*args, **options))


@_offered
def save(file: Any, arr: Any, allow_pickle: Any = None) -> None:
    np.save(file, np.asarray(asnumpy(arr)))


@_offered
def load(file: Any, mmap_mode: Any = None, allow_pickle: Any = None) -> Any:
    loaded = np.load(file, mmap_mode, bool(allow_pickle))
    return array(loaded) if isinstance(loaded, np.ndarray) else refuse("cupy.load of an .npz file")


@_offered
def show_config() -> None:
    print(f"CuPy : simulated\nDevice 0 Name : {ask('device_properties')['name'].decode()}")


@_offered
def copyto(dst: ndarray, src: Any, casting: Any = "same_kind") -> None:
    if isinstance(src, ndarray) and not np.can_cast(src.dtype, dst.dtype, casting):
        raise TypeError(f"Cannot cast {src.dtype} to {dst.dtype} in {casting} casting mode")
    dst[...] = src


@_offered
def take(a: ndarray, indices: Any, axis: int | None = None) -> Any:
    return a.ravel()[indices] if axis is None else a[(*[slice(None)] * (axis % a.ndim), indices)]


@_offered
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return FUNCTIONS["nonzero"](condition)
    return computed(np.where, (asarray(condition).astype(bool), *choices), {}, "move")


def as_strided(x: ndarray, shape: Any = None, strides: Any = None) -> ndarray:
    return ndarray(shape or x.shape, x.dtype, x.data, strides or x.strides)


class Joiner:
    """`cupy.r_`."""

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(each, slice | str) for each in parts):
            raise NotImplementedError("CuPy's r_ takes only arrays and numbers")
        return computed(np.r_.__getitem__, (parts,), {})


def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> Any:
    size = np.broadcast_to(np.empty((), dtype), shape).nbytes
    return np.ndarray(shape, dtype, memory.alloc_pinned_memory(size), order=order)


def zeros_pinned(*args: Any, **options: Any) -> Any:
    (made := empty_pinned(*args, **options)).fill(0)
    return made


def like(make: Callable[..., Any], a: Any, dtype: Any = None) -> Any:
    return make(a.shape, dtype or a.dtype, "CF"[a.flags.fnc])


def _layout_of(value: Any) -> Any:
    return value._layout if isinstance(value, ndarray) else value


def _of_layouts(function: Callable[..., Any], *args: Any) -> Any:
    return function(*map(_layout_of, args))


def _computed(function: Callable[..., Any], use: arrays.Use, *args: Any, **options: Any) -> Any:
    if args and isinstance(args[0], np.ndarray) and function.__name__ in _METHODS.split():
        return function(*args, **options)  # CuPy only calls the array's method
    return computed(function, args, options, use)


def _of_an_array(name: str, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    if args and isinstance(args[0], list | tuple):
        raise TypeError(f"cupy.{name} needs a cupy.ndarray, not a {type(args[0]).__name__}")
    return function(*args, **options)


def _awaited(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    get_current_stream().synchronize()
    return computed(function, args, options)


def _compared(function: Callable[..., Any], a: Any, b: Any, *args: Any, **options: Any) -> Any:
    return computed(function, (asarray(a), asarray(b), *args), options)


def _asserted(function: Callable[..., Any], *args: Any, **options: Any) -> None:
    function(*(shown(np.asarray, a) if isinstance(a, ndarray) else a for a in args), **options)


class _Ufunc(Partial):
    def __init__(self, ufunc: np.ufunc) -> None:
        self._ufunc = ufunc
        self.at, self.outer = ufunc.at, ufunc.outer
        self.reduce, self.accumulate = ufunc.reduce, ufunc.accumulate

    def __call__(self, *args: Any, **options: Any) -> Any:
        inputs, outputs = args[: self._ufunc.nin], args[self._ufunc.nin :]
        options |= {"out": outputs} if outputs else {}
        apply: Any = ndarray.__array_ufunc__
        return apply(None, self._ufunc, "__call__", *inputs, **options)


class Random(Partial):
    """The numbers are NumPy's."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed(seed)

    def seed(self, seed: int | None = None) -> None:
        fallback = ask("draw_seed")
        given = fallback if seed is None else int(np.sum(seed))
        self._state = np.random.RandomState(given % 2**32)

    def shuffle(self, a: ndarray) -> None:
        a[...] = a[self._state.permutation(len(a))]

    def _draw(self, name: str, *args: Any, dtype: Any = None, **options: Any) -> Any:
        if name in ("random", "random_sample", "standard_normal") and args[1:]:
            args, dtype = args[:1], args[1]
        draw = getattr(self._state, "randint" if name == "integers" else name)
        return computed(lambda *a, **o: np.asarray(draw(*a, **o), dtype), args, options)


def _at_random(name: str, *args: Any, **options: Any) -> Any:
    kept = link().kept
    return getattr(kept.get(Random) or kept.setdefault(Random, Random()), name)(*args, **options)


def _method(function: Callable[..., Any], *first: Any) -> Callable[..., Any]:
    return lambda *args, **options: function(*first, *args, **options)


def _complete() -> None:
    partial = functools.partial
    for names, how, *use in (
        (_VIEWING, viewed),
        (_MOVING, _computed, "move"),
        (_COMPUTING, _computed, "compute"),
        (_WAITING, _awaited),
        (_OF_LAYOUTS, _of_layouts),
        ("allclose isclose", _compared),
        (" ".join(f"testing.assert_{each}" for each in _ASSERTIONS.split()), _asserted),
    ):
        for name in names.split():
            FUNCTIONS[name] = _method(how, _from_numpy(name), *use)
    for name in {*f"{_VIEWING} {_MOVING} {_COMPUTING} {_WAITING}".split()} - {
        *_TAKING_LISTS.split()
    }:
        FUNCTIONS[name] = _method(_of_an_array, name, FUNCTIONS[name])
    for name, value in vars(np).items():
        if isinstance(value, np.ufunc):
            FUNCTIONS[name] = _Ufunc(value)
    for name, number in (("zeros", 0), ("ones", 1)):
        FUNCTIONS[name] = partial(_filled, empty, number)
        FUNCTIONS[f"{name}_like"] = partial(_filled, empty_like, number)
    FUNCTIONS.update(
        asanyarray=asarray,
        ascontiguousarray=partial(array, copy=False, order="C", ndmin=1),
        asfortranarray=partial(array, copy=False, order="F", ndmin=1),
        copy=lambda a, order="K": a.copy(order),
    )
    for name in _DRAWS.split():
        setattr(Random, name, functools.partialmethod(Random._draw, name))
    for name in (*_DRAWS.split(), "seed", "shuffle"):
        FUNCTIONS[f"random.{name}"] = partial(_at_random, name)
    FUNCTIONS["random.default_rng"] = FUNCTIONS["random.RandomState"] = Random
    FUNCTIONS["lib.stride_tricks.as_strided"] = as_strided

    for name in _METHODS.split():
        setattr(ndarray, name, _method(FUNCTIONS[name]))
    for name in _SHOWING.split():
        setattr(ndarray, name, _method(shown, getattr(np.ndarray, name)))
    for name in ("flatten", "reshape", "transpose", "view"):
        setattr(ndarray, name, _method(viewed, getattr(np.ndarray, name)))
    for name in ("T", "real", "imag"):
        setattr(ndarray, name, property(_method(viewed, operator.attrgetter(name))))


def _from_numpy(name: str) -> Callable[..., Any]:
    """Its submodules are slow to load, so that waits for the first call."""
    if "." not in name:
        return getattr(np, name)  # type: ignore[no-any-return]
    return lambda *args, **options: operator.attrgetter(name)(np)(*args, **options)


_complete()
