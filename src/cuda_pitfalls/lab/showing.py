"""Puts things in a cell's output, so that they also read well once the kernel is gone."""

import contextlib
import itertools
import uuid
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets
from IPython.display import display

from cuda_pitfalls.lab import interrupts
from cuda_pitfalls.support import progress
from cuda_pitfalls.support.errors import in_words
from cuda_pitfalls.views import markup

# Per cell: the execution that last showed widgets there, and those widgets.
_shown: dict[str, tuple[str, list["Live"]]] = {}


def show(html: str, text: str, kind: str = "") -> None:
    display({"text/html": markup.STYLE + markup.box(html, kind), "text/plain": text}, raw=True)


def button(label: str, action: Callable[[], object]) -> Any:
    made = widgets.Button(description=label, tooltip=label, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


class Clicks(anywidget.AnyWidget):  # type: ignore[misc]
    """Reports clicks on pictures inside elements of class `target`. All else works without it."""

    _esm = resources.files(__package__).joinpath("clicks.js").read_text(encoding="utf-8")
    target = traitlets.Unicode().tag(sync=True)


class Live:
    """A group of widgets. Its still copy is hidden for as long as the widgets are on the page."""

    def __init__(self) -> None:
        self.name = f"pitfalls-{uuid.uuid4().hex}"
        self.status = widgets.HTML()
        self.is_closed = self.is_shown = False
        self.widget = widgets.VBox()
        self.widget.add_class("pitfalls-live").add_class(self.name)

    def arrange(
        self, *children: Any, on_click: Callable[[float, float], None] | None = None
    ) -> None:
        style = widgets.HTML(
            f"{markup.STYLE}<style>.{self.name}-still {{ display: none }}</style>",
            layout={"display": "none"},
        )
        extras = [style]
        if on_click:
            self.clicks = Clicks(target=self.name)
            self.clicks.layout.display = "none"
            click = self.callback(on_click)
            self.clicks.on_msg(lambda _, place, __: click(float(place["x"]), float(place["y"])))
            extras.append(self.clicks)
        self.widget.children = (*children, *extras)

    def show(self) -> None:
        self.is_shown = True
        _close_replaced(self)
        display(self.widget)

    def show_still(self, html: str, text: str) -> None:
        show(html, text, f"{self.name}-still")

    def say(self, text: str) -> None:
        self.status.value = markup.box(markup.paragraph(text, "faint"))

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Progress, and any error, go to `status`: a callback's output would otherwise be lost."""
        try:
            with interrupts.stoppable(), progress.sent_to(self.say):
                interrupts.stop_if_queued()
                self.say("")
                yield
        except KeyboardInterrupt:
            self.say("Stopped.")
            raise
        except Exception as error:
            text = markup.verbatim(in_words(error))
            self.status.value = markup.box(f'<div class="verdict wrong" role="alert">{text}</div>')

    def callback(self, action: Callable[..., object]) -> Callable[..., None]:
        """For a widget to call. It has no cell to stop, so an interrupt ends here."""

        def call(*arguments: Any) -> None:
            with contextlib.suppress(KeyboardInterrupt), self.working():
                action(*arguments)

        return call

    def close(self) -> None:
        self.is_closed, pending = True, [self.widget]
        for widget in pending:
            parts = (getattr(widget, name, None) for name in ("layout", "style"))
            pending += filter(None, itertools.chain(getattr(widget, "children", ()), parts))
            widget.close()


def _close_replaced(live: Live) -> None:
    """Running a cell again discards its output; close the widgets that are then shown nowhere."""
    request = interrupts.request()
    metadata = request.get("metadata", {})
    if not (cell := metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")):
        return
    execution, (last_execution, earlier) = request["header"]["msg_id"], _shown.get(cell, ("", []))
    _shown[cell] = execution, [*earlier, live] if execution == last_execution else [live]
    for each in earlier:
        if not any(each in lives for _, lives in _shown.values()):
            each.close()
