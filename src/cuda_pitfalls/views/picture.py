"""A finished picture, and the sheet on which most are drawn. Both suit light and dark themes."""

import base64
import io
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

WIDTH = 840  # what a cell has in a window of 1,280 pixels

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, SKY, YELLOW, VERMILION, PINK = "#0072b2", "#a9d6f2", "#f0e442", "#d55e00", "#cc79a7"
GREY, PALE, INK = "#777777", "#e4e4e4", "#111111"


@dataclass(frozen=True)
class Picture:
    png: bytes
    width: int
    height: int
    description: str

    def html(self, is_clickable: bool = False) -> str:
        return (
            f'<img src="data:image/png;base64,{base64.b64encode(self.png).decode()}"'
            f' width="{self.width}" height="{self.height}" alt="{escape(self.description)}"'
            f' decoding="sync"{" data-click" if is_clickable else ""}>'
        )


def blank_figure(width: int, height: int, sharpness: int = 1) -> Figure:
    """At 72 dots an inch, a point is a pixel."""
    figure = Figure((width / 72, height / 72), dpi=72 * sharpness, facecolor="none")
    FigureCanvasAgg(figure)
    return figure


def finish(figure: Figure, description: str) -> Picture:
    canvas: Any = figure.canvas
    canvas.draw()
    png = io.BytesIO()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).save(png, "png", compress_level=1)
    width, height = np.rint(figure.get_size_inches() * 72).astype(int).tolist()
    return Picture(png.getvalue(), width, height, description)


class Sheet:
    """Coordinates are pixels from the top left."""

    def __init__(self, height: int) -> None:
        self.figure = blank_figure(WIDTH, height, sharpness=2)
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
        self.axes.set_axis_off()

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str = GREY,
        align: str = "center",
        size: float = 13,
        **style: Any,
    ) -> None:
        style |= {"parse_math": False, "usetex": False}  # a learner's dollar signs are text
        self.axes.text(x, y, text, color=colour, ha=align, va="center", size=size, **style)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str,
        label: str,
        ink: str = INK,
        size: float = 13,
        **style: Any,
    ) -> None:
        style = {"facecolor": fill, "edgecolor": GREY, "linewidth": 1, **style}
        self.axes.add_patch(Rectangle((x, y), width, height, **style))
        self.text(x + width / 2, y + height / 2, label, ink, size=size)

    def arrow(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        style = {
            "arrowstyle": "-|>",
            "color": GREY,
            "linewidth": 1.6,
            "shrinkA": 1,
            "shrinkB": 1,
            "mutation_scale": 14,
        }
        self.axes.annotate("", end, start, arrowprops=style)

    def finish(self, description: str) -> Picture:
        return finish(self.figure, description)
