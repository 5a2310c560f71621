"""Where each cell of an array lies in a panel. A stack becomes a mosaic, and a long row wraps."""

import math

import numpy as np

from cuda_pitfalls.plan import Array

_LARGEST_CELL = 48


class CellLayout:
    def __init__(self, shape: tuple[int, ...], most_width: int, most_height: int) -> None:
        self.size = math.prod(shape)
        *outer, rows, cols = [1, 1, *shape]
        self.is_wrapped = rows == 1 or cols == 1 or (self.size <= 128 and (cols > 8 or rows > 16))
        if self.is_wrapped:
            cols = (
                min(self.size, 8 if self.size <= 128 else 2 ** math.ceil(math.log2(self.size) / 2))
                or 1
            )
            outer, rows = [], max(-(-self.size // cols), 1)
        self.rows, self.cols, self.images = rows, cols, math.prod(outer)
        self._across = min(math.ceil(math.sqrt(self.images * rows / cols)), self.images)
        self._gap = 0 if self.images == 1 else max(cols // 16, 1)
        wide, high = (
            self._across * (cols + self._gap) - self._gap,
            -(-self.images // self._across) * (rows + self._gap) - self._gap,
        )
        scales = [
            min(most / cells, _LARGEST_CELL)
            for most, cells in ((most_width, wide), (most_height, high))
        ]
        if max(scales) < 2 * min(scales) and min(scales) < 14:
            scales = [min(scales)] * 2  # a picture keeps its proportions
        self.cell_width, self.cell_height = (
            math.floor(each) if each >= 3 else each for each in scales
        )
        self.cell_height = min(self.cell_height, 30) if self.cell_width > 30 else self.cell_height
        self.width, self.height = (
            math.ceil(wide * self.cell_width),
            math.ceil(high * self.cell_height),
        )
        self.width, self.height = min(self.width, most_width), min(self.height, most_height)

    def cells_by_pixel(self) -> Array:
        """The flat index of the cell under each pixel, or -1."""
        down, row = np.divmod(
            ((np.arange(self.height) + 0.5) / self.cell_height).astype(int)[:, None],
            self.rows + self._gap,
        )
        across, col = np.divmod(
            ((np.arange(self.width) + 0.5) / self.cell_width).astype(int), self.cols + self._gap
        )
        cells = (down * self._across * self.rows + row) * self.cols + (
            across * self.rows * self.cols + col
        )
        return np.where(
            (row < self.rows) & (col < self.cols) & (across < self._across) & (cells < self.size),
            cells,
            -1,
        )

    def centres(self, cells: Array) -> tuple[Array, Array]:
        image, inside = np.divmod(cells, self.rows * self.cols)
        x = image % self._across * (self.cols + self._gap) + inside % self.cols
        y = image // self._across * (self.rows + self._gap) + inside // self.cols
        return np.minimum((x + 0.5) * self.cell_width, self.width - 1), np.minimum(
            (y + 0.5) * self.cell_height, self.height - 1
        )

    def __str__(self) -> str:
        if self.is_wrapped:
            return f"{self.size:,} cells, {self.cols:,} to a row" if self.size > 1 else "one cell"
        return (
            f"{self.images:,} images of " * (self.images > 1)
            + f"{self.rows:,} rows × {self.cols:,} columns"
        )
