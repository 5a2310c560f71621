"""Output, reference and wrong cells, side by side. One figure is kept and redrawn, for speed."""

import functools
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, IdentityTransform

from cuda_pitfalls.results.result import Result
from cuda_pitfalls.views import markup
from cuda_pitfalls.views.cell_layout import CellLayout
from cuda_pitfalls.views.picture import INK, PALE, PINK, VERMILION, WIDTH, blank_figure, finish
from cuda_pitfalls.work.plan import Array

_PANEL, _MARGIN, _MOST_HEIGHT = WIDTH // 3, 8, 320
_FEW, _SNAP, _TEXT_SIZE = 24, 9, 10.5
_SHADES, _LOST_GREY = 200, "#999999"
_OFF_SCALE, _RIGHT, _WRONG, _LINE, _GRID, _LOST, _CLEAR = range(_SHADES, _SHADES + 7)
_COLOURS = np.vstack(
    [
        colormaps["viridis"](np.linspace(0, 1, _SHADES)),
        to_rgba_array([PINK, PALE, VERMILION, "white", "#555555", _LOST_GREY, "none"]),
    ]
)
_PALETTE = np.rint(_COLOURS * 255).astype(np.uint8).view(np.uint32).ravel()
_GRADIENT = ",".join(to_hex(tuple(colour)) for colour in _COLOURS[:_SHADES:39])
_TITLES = (
    '<div class="titles"><span>output</span><span>reference</span><span>wrong cells</span></div>'
)


@functools.cache
def _glyph(character: str) -> Path:
    return TextPath(
        (0, 0), character, _TEXT_SIZE, FontProperties(family="DejaVu Sans Mono"), usetex=False
    )


@functools.lru_cache(maxsize=2048)
def _outline(text: str) -> Path:
    step = 0.6 * _TEXT_SIZE
    shifts = (
        Affine2D().translate((n - len(text) / 2) * step, -0.36 * _TEXT_SIZE)
        for n in range(len(text))
    )
    return Path.make_compound_path(
        *(_glyph(each).transformed(shift) for each, shift in zip(text, shifts, strict=True))
    )


def _short(value: Any, letters: int) -> str:
    forms = (
        f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e") for digits in (7, 3, 2, 1)
    )
    return next((form for form in forms if len(form) <= letters), "…")


class Maps:
    def __init__(self) -> None:
        self._figure = blank_figure(WIDTH, _MOST_HEIGHT)
        self._image = self._figure.figimage(np.zeros((1, 1, 4), np.uint8), origin="upper")
        placed: dict[str, Any] = {
            "offset_transform": IdentityTransform(),
            "transform": IdentityTransform(),
            "zorder": 2,
        }
        self._numbers = PathCollection([], linewidths=0, **placed)
        self._rings = PathCollection(
            [Path.circle(radius=8)], facecolors="none", linewidths=2, **placed
        )
        self._figure.add_artist(self._numbers)
        self._figure.add_artist(self._rings)
        self._layout = CellLayout((1,), 1, 1)
        self._wrong = np.empty(0, int)

    def html(self, result: Result, selected: int | None = None, is_lost: bool = False) -> str:
        """`is_lost`: the launch ended with an error, so there is no output to show."""
        layout = self._layout = CellLayout(
            result.wrong.shape, _PANEL - 2 * _MARGIN, _MOST_HEIGHT - 2 * _MARGIN
        )
        cells, self._wrong = layout.cells_by_pixel(), np.flatnonzero(result.wrong)
        low, high = _value_range(result.expected)
        panels = [
            _shades(each.reshape(-1)[cells], low, high) for each in (result.output, result.expected)
        ]
        panels.append(np.where(result.wrong.reshape(-1)[cells], _WRONG, _RIGHT))
        if is_lost:
            panels[0][:] = _LOST
        has_grid = self._draw_lines(panels, cells, result)
        for panel in panels:
            panel[cells < 0] = _CLEAR
        if min(layout.cell_width, layout.cell_height) < 3 and not is_lost:
            self._mark_tiny_cells(panels[2], is_sparse=len(self._wrong) < result.wrong.size / 20)
        self._paste(panels)
        self._write_numbers(result, (low, high), is_lost)
        self._draw_rings(selected)
        description = f"Maps of the output, the reference and the wrong cells. {result.summary()}"
        picture = finish(self._figure, description).html(is_clickable=True)
        note = f"{layout}. Lines part the cells of different blocks." if has_grid else f"{layout}."
        return f'{_TITLES}{picture}<p class="faint">{_legend(low, high, is_lost)} &emsp; {note}</p>'

    def cell_at(self, x: float, y: float) -> int | None:
        """`x` and `y` are fractions of the picture. Among tiny cells, a wrong one nearby wins."""
        layout = self._layout
        x, y = x * WIDTH % _PANEL - self._left, y * (layout.height + 2 * _MARGIN) - _MARGIN
        if len(self._wrong) and min(layout.cell_width, layout.cell_height) < _SNAP:
            centre_x, centre_y = layout.centres(self._wrong)
            distances = np.hypot(centre_x - x, centre_y - y)
            if distances.min() <= _SNAP:
                return int(self._wrong[distances.argmin()])
        if (
            0 <= x < layout.width
            and 0 <= y < layout.height
            and (cell := layout.cells_by_pixel()[int(y), int(x)]) >= 0
        ):
            return int(cell)
        return None

    @property
    def _left(self) -> int:
        return (_PANEL - self._layout.width) // 2

    def _draw_lines(self, panels: list[Array], cells: Array, result: Result) -> bool:
        if min(self._layout.cell_width, self._layout.cell_height) >= 12:
            panels[2][_edges(cells)] = _LINE
        writers = result.writers(cells)
        edges = _edges(writers)
        sample = writers[::3, ::3]
        # Lines that cover much of a picture would hide it.
        has_grid = bool(0 < edges.mean() < 0.22) and len(np.unique(sample[sample >= 0])) > 1
        for panel, colour in zip(panels, (_LINE, _LINE, _GRID), strict=True):
            panel[edges & has_grid & (panel != _WRONG)] = colour
        return has_grid

    def _mark_tiny_cells(self, panel: Array, is_sparse: bool) -> None:
        """Or some would fall between pixels. Where few are wrong, each gets three by three."""
        x, y = self._layout.centres(self._wrong[:: max(len(self._wrong) // 100_000, 1)])
        around = np.array([-1, 0, 1] if is_sparse else [0])
        rows = (y.astype(int)[:, None, None] + around[:, None]).clip(0, panel.shape[0] - 1)
        columns = (x.astype(int)[:, None, None] + around).clip(0, panel.shape[1] - 1)
        panel[rows, columns] = _WRONG

    def _paste(self, panels: list[Array]) -> None:
        height, width = panels[0].shape
        pixels = np.zeros((height + 2 * _MARGIN, WIDTH), np.uint32)
        for number, panel in enumerate(panels):
            left = number * _PANEL + self._left
            pixels[_MARGIN:-_MARGIN, left : left + width] = _PALETTE[panel]
        self._figure.set_size_inches(WIDTH / 72, (len(pixels) + 0.01) / 72)
        self._image.set_data(pixels.view(np.uint8).reshape(*pixels.shape, 4))

    def _offsets(self, cells: Array, panel: int) -> Array:
        x, y = self._layout.centres(cells)
        return np.column_stack([x + self._left + panel * _PANEL, self._layout.height + _MARGIN - y])

    def _write_numbers(self, result: Result, scale: tuple[float, float], is_lost: bool) -> None:
        layout = self._layout
        letters = int((layout.cell_width - 2) // (0.6 * _TEXT_SIZE))
        cells = np.arange(layout.size if letters >= 3 and layout.cell_height >= 13 else 0)
        shown = [
            (panel, values.reshape(-1)[cells])
            for panel, values in enumerate((result.output, result.expected))
        ][is_lost:]
        is_dark = np.concatenate([_shades(values, *scale) < 0.6 * _SHADES for _, values in shown])
        self._numbers.set_paths(
            [_outline(_short(value, letters)) for _, values in shown for value in values.tolist()]
        )
        self._numbers.set_offsets(np.vstack([self._offsets(cells, panel) for panel, _ in shown]))
        self._numbers.set_facecolor(["white" if each else INK for each in is_dark])
        self._numbers.set_visible(len(cells) > 0)

    def _draw_rings(self, selected: int | None) -> None:
        is_tiny = min(self._layout.cell_width, self._layout.cell_height) < 6
        few = self._wrong if is_tiny and len(self._wrong) <= _FEW else self._wrong[:0]
        chosen = np.array([] if selected is None else [selected], int)
        self._rings.set_offsets(
            np.vstack(
                [self._offsets(few, 2), *(self._offsets(chosen, panel) for panel in range(3))]
            )
        )
        self._rings.set_edgecolor([VERMILION] * len(few) + ["red", "red", INK] * len(chosen))
        self._rings.set_paths([Path.circle(radius=max(8, self._layout.cell_height / 2))])
        self._rings.set_visible(len(few) + len(chosen) > 0)


def _legend(low: float, high: float, is_lost: bool) -> str:
    scale = f'<span class="key scale" style="background:linear-gradient(90deg,{_GRADIENT})"></span>'
    meanings = [(PINK, "off the scale"), (VERMILION, "wrong"), (PALE, "right")]
    if is_lost:
        meanings.append((_LOST_GREY, "lost with the error"))
    return f"{low:g}{scale}{high:g}{markup.key(meanings)}"


def _value_range(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def _shades(values: Array, low: float, high: float) -> Array:
    with np.errstate(all="ignore"):
        share = (values.astype(float) - low) / (high - low or 1e-9)
        return np.where(
            (share > -0.05) & (share < 1.05), share.clip(0, 1) * (_SHADES - 1), _OFF_SCALE
        ).astype(np.uint8)


def _edges(owners: Array) -> Array:
    edges = np.zeros(owners.shape, bool)
    edges[1:] = owners[1:] != owners[:-1]
    edges[:, 1:] |= owners[:, 1:] != owners[:, :-1]
    return edges
