"""Where each cell of an array lies in a map. A stack becomes a mosaic, and a long row wraps."""

import functools
import math

import numpy as np

from cuda_pitfalls.support.rounding import divide_up
from cuda_pitfalls.work.plan import Array

MOST_WIDTH, _MOST_HEIGHT = 264, 300  # pixels; three maps fit a cell in a window of 1,280
_LARGEST_CELL, _THINNEST_MAP, _STRETCHED_CELL = 32, 48, 12
_NUMBERED_CELLS, _NUMBERED_SIDE, _NUMBERED_ROW, _NUMBERED_HEIGHT = 128, 16, 8, 24


def _pixels(side: float, cells: int) -> float:
    """Cells are square, unless that leaves a strip too thin to see or click."""
    stretched = min(_THINNEST_MAP / cells, _STRETCHED_CELL)
    pixels = stretched if stretched > 1.5 * side else side
    return math.floor(pixels) if pixels >= 3 else pixels


class CellLayout:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.size = size = math.prod(shape)
        *outer, rows, cols = [1, 1, *shape]
        is_small = size <= _NUMBERED_CELLS
        self._shape = math.prod(outer), rows, cols
        self.is_flat = sum(each > 1 for each in shape) <= 1
        self.is_wrapped = rows == 1 or cols == 1 or (is_small and max(rows, cols) > _NUMBERED_SIDE)
        if self.is_wrapped:
            cols = min(size, _NUMBERED_ROW) if is_small else 2 ** math.ceil(math.log2(size) / 2)
            outer, rows = [], divide_up(size, cols)
        self.rows, self.cols, self.images = rows, cols, math.prod(outer)
        self._gap = 0 if self.images == 1 else max(cols // 16, 1)
        self._across = self._best_across()
        self.wide, self.high = self._extent(self._across)  # in cells
        self.has_numbers = is_small and max(self.wide, self.high) <= _NUMBERED_SIDE
        side = min(MOST_WIDTH / self.wide, _MOST_HEIGHT / self.high, _LARGEST_CELL)
        self.cell_width, self.cell_height = _pixels(side, self.wide), _pixels(side, self.high)
        if self.has_numbers:
            self.cell_width, self.cell_height = _LARGEST_CELL, _NUMBERED_HEIGHT
        self.width = round(self.wide * self.cell_width)
        self.height = round(self.high * self.cell_height)

    def _extent(self, across: int) -> tuple[int, int]:
        down = divide_up(self.images, across)
        return (
            across * (self.cols + self._gap) - self._gap,
            down * (self.rows + self._gap) - self._gap,
        )

    def _best_across(self) -> int:
        """How many images side by side make each the largest."""
        square = math.sqrt(self.images * self.rows / self.cols)
        near = {min(max(int(square) + step, 1), self.images) for step in (-1, 0, 1)}
        return min(
            sorted(near, reverse=True),
            key=lambda each: max(np.divide(self._extent(each), (MOST_WIDTH, _MOST_HEIGHT))),
        )

    def cells_at(self, y: Array, x: Array) -> Array:
        """The flat index of the cell at each place, counted in cells, or -1."""
        down, row = np.divmod(y[:, None], self.rows + self._gap)
        across, col = np.divmod(x, self.cols + self._gap)
        row_starts = (down * self._across * self.rows + row) * self.cols
        cells = row_starts + (across * self.rows * self.cols + col)
        is_in_image = (row < self.rows) & (col < self.cols) & (across < self._across)
        return np.where(is_in_image & (cells < self.size), cells, -1)

    @functools.cached_property
    def sample(self) -> tuple[Array, Array, Array]:
        """The cells that some pixel shows; and which row and column of them each pixel does."""
        (y, rows), (x, columns) = (
            np.unique(((np.arange(pixels) + 0.5) * cells / pixels).astype(int), return_inverse=True)
            for pixels, cells in ((self.height, self.high), (self.width, self.wide))
        )
        return self.cells_at(y, x), rows, columns

    def centres(self, cells: Array) -> tuple[Array, Array]:
        """As fractions of the map."""
        image, inside = np.divmod(cells, self.rows * self.cols)
        x = image % self._across * (self.cols + self._gap) + inside % self.cols
        y = image // self._across * (self.rows + self._gap) + inside // self.cols
        return (x + 0.5) / self.wide, (y + 0.5) / self.high

    def __str__(self) -> str:
        images, rows, cols = self._shape
        text = f"{rows:,} row{'s' * (rows > 1)} × {cols:,} column{'s' * (cols > 1)}"
        if self.is_flat:
            text = f"{self.size:,} cells" if self.size > 1 else "one cell"
        elif images > 1:
            text = f"{images:,} images of {text}"
        if self.is_wrapped and self.rows > 1:
            return f"{text}, drawn {self.cols:,} to a row"
        is_stretched = not self.has_numbers and self.cell_width != self.cell_height
        return f"{text}, stretched to be visible" if is_stretched else text


layout_of = functools.lru_cache(maxsize=4)(CellLayout)
