"""An array on the host that came from unset memory. To copy that is no fault, and to use it is."""

from typing import Any

import numpy as np

from cuda_pitfalls.hosts.cupy.api.link import ask


class PartlyUnset(np.ndarray[Any, Any]):
    word = 0  # that unset memory holds
    download = 0  # the runtime's number for the copy

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, PartlyUnset):
            self.word, self.download = source.word, source.download

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if outputs := options.get("out"):
            options["out"] = tuple(map(np.asarray, outputs))
        return getattr(ufunc, method)(*map(_used, inputs), **options)

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        if isinstance(part, np.generic):
            self._check(part)
        return part

    def __repr__(self) -> str:
        return repr(_used(self))

    def __str__(self) -> str:
        return str(_used(self))

    def tolist(self) -> Any:
        return _used(self).tolist()

    def astype(self, *args: Any, **options: Any) -> Any:
        return np.asarray(self).astype(*args, **options)

    def _check(self, part: Any) -> None:
        if part.itemsize % 4 == 0 and self.word in np.asarray(part).ravel().view(np.uint32):
            ask("use_garbage", self.download)


def _used(value: Any) -> Any:
    if not isinstance(value, PartlyUnset):
        return value
    value._check(value)
    return np.asarray(value)
