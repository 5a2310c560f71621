"""Where each cell of an array lies in a panel. A stack becomes a mosaic, and a long row wraps."""

import math

import numpy as np

from cuda_pitfalls.support.rounding import divide_up
from cuda_pitfalls.work.plan import Array

_LARGEST_CELL, _TALLEST_WIDE_CELL, _SMALLEST_NUMBERED_CELL = 48, 30, 14  # pixels
_NUMBERED_CELLS, _NUMBERED_ROW = 128, 8  # so few are laid out to leave room for their numbers


def _cell_size(*room: float) -> tuple[float, float]:
    """Cells too small for numbers stay square, unless that would leave a thin strip."""
    sides = [min(each, _LARGEST_CELL) for each in room]
    if max(sides) < 4 * min(sides) and min(sides) < _SMALLEST_NUMBERED_CELL:
        sides = [min(sides)] * 2
    width, height = (math.floor(each) if each >= 3 else each for each in sides)
    return width, min(height, _TALLEST_WIDE_CELL) if width > _TALLEST_WIDE_CELL else height


class CellLayout:
    def __init__(self, shape: tuple[int, ...], most_width: int, most_height: int) -> None:
        self.size = size = math.prod(shape)
        *outer, rows, cols = [1, 1, *shape]
        is_small = size <= _NUMBERED_CELLS
        self.is_wrapped = (
            rows == 1 or cols == 1 or (is_small and (cols > _NUMBERED_ROW or rows > 16))
        )
        if self.is_wrapped:
            cols = min(size, _NUMBERED_ROW) if is_small else 2 ** math.ceil(math.log2(size) / 2)
            outer, rows = [], divide_up(size, cols)
        self.rows, self.cols, self.images = rows, cols, math.prod(outer)
        self._across = min(math.ceil(math.sqrt(self.images * rows / cols)), self.images)
        self._gap = 0 if self.images == 1 else max(cols // 16, 1)
        wide = self._across * (cols + self._gap) - self._gap
        high = divide_up(self.images, self._across) * (rows + self._gap) - self._gap
        self.cell_width, self.cell_height = _cell_size(most_width / wide, most_height / high)
        self.width = min(math.ceil(wide * self.cell_width), most_width)
        self.height = min(math.ceil(high * self.cell_height), most_height)

    def cells_by_pixel(self) -> Array:
        """The flat index of the cell under each pixel, or -1."""
        y = ((np.arange(self.height) + 0.5) / self.cell_height).astype(int)[:, None]
        x = ((np.arange(self.width) + 0.5) / self.cell_width).astype(int)
        down, row = np.divmod(y, self.rows + self._gap)
        across, col = np.divmod(x, self.cols + self._gap)
        row_starts = (down * self._across * self.rows + row) * self.cols
        cells = row_starts + (across * self.rows * self.cols + col)
        is_in_image = (row < self.rows) & (col < self.cols) & (across < self._across)
        return np.where(is_in_image & (cells < self.size), cells, -1)

    def centres(self, cells: Array) -> tuple[Array, Array]:
        image, inside = np.divmod(cells, self.rows * self.cols)
        x = image % self._across * (self.cols + self._gap) + inside % self.cols
        y = image // self._across * (self.rows + self._gap) + inside // self.cols
        x, y = (x + 0.5) * self.cell_width, (y + 0.5) * self.cell_height
        return np.minimum(x, self.width - 1), np.minimum(y, self.height - 1)

    def __str__(self) -> str:
        if self.is_wrapped:
            return f"{self.size:,} cells, {self.cols:,} to a row" if self.size > 1 else "one cell"
        each = f"{self.rows:,} rows × {self.cols:,} columns"
        return f"{self.images:,} images of {each}" if self.images > 1 else each
