"""A CUDA kernel that can be launched on either engine."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from cuda_pitfalls.compiler.module import find_kernel
from cuda_pitfalls.compiler.source import Source
from cuda_pitfalls.device.run import Run
from cuda_pitfalls.hosts import arguments
from cuda_pitfalls.hosts.host import Host
from cuda_pitfalls.support.errors import ArgumentError
from cuda_pitfalls.support.files import given_path
from cuda_pitfalls.work.plan import Array


class Kernel:
    """The `__global__` function `name` in `source`, which is compiled at once.

    `options` are nvcc's, as in ["-Iinclude", "-DN=64"].
    """

    max_dynamic_shared_size_bytes: int | None = None  # as in CuPy, set it to pass 48 KiB

    def __init__(self, source: str | Source, name: str, options: Sequence[str] = ()) -> None:
        source = source if isinstance(source, Source) else Source.from_text(source, options=options)
        self.entry = find_kernel(source, name)

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], name: str, options: Sequence[str] = ()
    ) -> Self:
        return cls(Source.from_file(given_path(path), options), name)

    @property
    def source(self) -> str:
        return self.entry.module.source.text

    def __call__(
        self,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        args: Sequence[Any],
        shared_mem: int = 0,
        cooperative: bool = False,
        variables: Mapping[str, Array] | None = None,
        on: str = "auto",
        seed: int = 0,
        *,
        patience: float = 1,
        force: bool = False,
    ) -> Run:
        """Launch it once, on copies of the arrays. `Host.run` explains the last two options."""
        host = Host()
        if not isinstance(variables, Mapping | None):
            raise ArgumentError("`variables` must be a dict from names to arrays.")
        for name, array in (variables or {}).items():
            host.copy_to_symbol(self, name, array)
        host.launch(self, grid, block, args, shared_mem, cooperative)
        return host.run(on, seed, patience=patience, force=force)

    def __repr__(self) -> str:
        return f"<Kernel {arguments.signature(self.entry)}>"
