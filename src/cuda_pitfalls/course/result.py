"""A run, beside what it should have computed."""

import functools
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cuda_pitfalls.course.knobs import Setting
from cuda_pitfalls.errors import UsageError
from cuda_pitfalls.plan import Array, Buffer, Pointer
from cuda_pitfalls.results import Run, in_a_sentence

RIGHT, LUCKY, WRONG = "right", "right by luck", "wrong"


@dataclass(frozen=True)
class AnyOrder:
    """A reference whose first `count` values, all different, may come in any order."""

    values: Array
    count: int

    def arranged_like(self, output: Array) -> Array:
        wanted, got = self.values.reshape(-1)[: self.count], output.reshape(-1)[: self.count]
        is_first = np.zeros(self.count, bool)
        is_first[np.unique(got, return_index=True)[1]] = True
        is_right = is_first & np.isin(got, wanted)
        arranged = self.values.copy()
        head = arranged.reshape(-1)[: self.count]
        head[is_right], head[~is_right] = got[is_right], wanted[~np.isin(wanted, got)]
        return arranged


Reference: TypeAlias = Array | AnyOrder | tuple[Array | AnyOrder, ...]


class Result:
    """`output`, `expected` and `wrong` have the reference's shape. Several arrays are joined."""

    def __init__(
        self,
        run: Run,
        buffers: list[Buffer],
        reference: Reference,
        knobs: Setting,
        tolerance: float,
    ) -> None:
        self.run, self.buffers, self.knobs, self.tolerance = run, buffers, knobs, tolerance
        self.findings, self.error, self.device, self.notes = (
            run.findings,
            run.error,
            run.device,
            run.notes,
        )
        arrays = [run.outcome.arrays[buffer] for buffer in buffers]
        self.references = reference if isinstance(reference, tuple) else (reference,)
        self.parts = [
            each.values if isinstance(each, AnyOrder) else np.atleast_1d(each)
            for each in self.references
        ]
        if len(arrays) != len(self.parts) or any(
            a.size < b.size for a, b in zip(arrays, self.parts, strict=True)
        ):
            sizes = " and ".join(f"{part.size:,}" for part in self.parts)
            raise UsageError(
                f"`launch` must return {len(self.parts)} array(s), of {sizes} elements."
            )
        cells = [
            got.reshape(-1)[: part.size].reshape(part.shape)
            for got, part in zip(arrays, self.parts, strict=True)
        ]
        wanted = [
            each.arranged_like(got) if isinstance(each, AnyOrder) else part
            for each, part, got in zip(self.references, self.parts, cells, strict=True)
        ]
        self.output, self.expected = (
            each[0] if len(each) == 1 else np.concatenate(each, axis=None)
            for each in (cells, wanted)
        )
        with np.errstate(all="ignore"):
            if self.error:
                self.wrong = np.ones(self.expected.shape, bool)
            elif tolerance:
                self.wrong = ~np.isclose(
                    self.output, self.expected, tolerance, tolerance, equal_nan=True
                )
            else:
                self.wrong = self.output != self.expected

    @functools.cached_property
    def wrong_count(self) -> int:
        return int(np.count_nonzero(self.wrong))

    @property
    def state(self) -> str:
        return WRONG if self.wrong_count else LUCKY if self.findings else RIGHT

    @property
    def ending(self) -> str:
        """What became of a launch that has an error."""
        if any(each.kind == "deadlock" for each in self.findings):
            return "would never end, and was stopped"
        return f"ended with {self.error}"

    def locate(self, cell: int) -> tuple[str, Pointer]:
        """The name and the place of a cell, counted through the flattened output."""
        for buffer, part in zip(self.buffers, self.parts, strict=True):
            if 0 <= cell < part.size:
                return f"{self.run.plan.name_of(buffer)}[{cell}]", Pointer(
                    buffer, cell * buffer.content.itemsize
                )
            cell -= part.size
        raise UsageError(f"A cell's index must be from 0 to {self.wrong.size - 1:,}.")

    def writers(self, cells: Array) -> Array:
        """For each of these cells, a number for the block that last wrote it, or -1."""
        found, start = np.full(cells.shape, -1), 0
        for buffer, part in zip(self.buffers, self.parts, strict=True):
            inside = (cells >= start) & (cells < start + part.size)
            if self.run.outcome.writers:
                found[inside] = self.run.outcome.writers(
                    buffer, (cells[inside] - start) * buffer.content.itemsize
                )
            start += part.size
        return found

    def tally(self) -> str:
        if self.wrong.size == 1:
            return f"the one cell is {'wrong' if self.wrong_count else 'right'}"
        if self.wrong_count:
            return (
                f"{self.wrong_count:,} of {self.wrong.size:,} cells"
                f" {'is' if self.wrong_count == 1 else 'are'} wrong"
            )
        return f"{'both' if self.wrong.size == 2 else f'all {self.wrong.size:,}'} cells are right"

    def summary(self, hide_error: bool = False) -> str:
        if self.error and not hide_error:
            outcome = f"the launch {self.ending}, so no cell can be trusted"
        else:
            outcome = self.tally()
        count = len(self.findings)
        checks = f"{count} finding{'s' * (count != 1)}" if self.run.was_checked else "not checked"
        return f"On {in_a_sentence(self.device)}: {outcome}; {checks}."

    def __repr__(self) -> str:
        return "\n".join(
            [
                self.summary(),
                *(f"- {each}" for each in self.findings),
                *(f"Note: {each}" for each in self.notes),
            ]
        )
