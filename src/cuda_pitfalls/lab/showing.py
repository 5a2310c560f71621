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

_SAVED = "Saved from an earlier session. To bring it to life, run the notebook's cells in order."

# Per cell: the execution that last showed widgets there, and those widgets.
_shown: dict[str, tuple[str, list["Live"]]] = {}


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


_LIVE_CSS, _STILL_CSS = _read("live.css"), _read("still.css")


def show(html: str, text: str) -> None:
    display({"text/html": markup.STYLE + markup.box(html), "text/plain": text}, raw=True)


def explained(widget: Any, tooltip: str) -> Any:
    """Without a tooltip, JupyterLab shows the word "null". Not all of ipywidgets 7 takes one."""
    widget.tooltip = tooltip
    return widget


def page(html: str = "") -> Any:
    return explained(widgets.HTML(html), "")


def button(label: str, action: Callable[[], object], tooltip: str = "") -> Any:
    made = widgets.Button(description=label, tooltip=tooltip or label, layout={"width": "auto"})
    made.on_click(lambda _: action())
    return made


def row(*children: Any) -> Any:
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


def reveal(widget: Any, is_visible: object) -> None:
    widget.layout.display = None if is_visible else "none"


def close_all(*pending: Any) -> None:
    """These widgets, and all that they are made of."""
    for widget in pending:
        parts = (getattr(widget, name, None) for name in ("layout", "style"))
        close_all(*filter(None, itertools.chain(getattr(widget, "children", ()), parts)))
        widget.close()


class Relay(anywidget.AnyWidget):  # type: ignore[misc]
    """Reports clicks on what `markup.acting` marks. It answers a message once no more follow."""

    _esm = _read("relay.js")
    target = traitlets.Unicode().tag(sync=True)
    reports_returns = traitlets.Bool().tag(sync=True)


class Frame(widgets.VBox):  # type: ignore[misc]
    def __repr__(self) -> str:
        return ""  # which is what a viewer with no widgets shows, above the still copy


class Live:
    """A group of widgets, and a still copy of them, which is what the notebook saves.

    The copy follows every change, and is hidden for as long as the widgets are on the page.
    """

    def __init__(self) -> None:
        self.name = f"pitfalls-{uuid.uuid4().hex}"
        self.status = page()
        self.is_closed = self.is_shown = False
        self.widget = Frame().add_class("pitfalls-live").add_class(self.name)
        self.actions: dict[str, Callable[..., object]] = {}  # by the names in `markup.acting`
        self.relay = Relay(target=self.name, layout={"display": "none"})
        self.relay.on_msg(self._on_message)
        self._on_event: dict[str, Callable[[], None]] = {"quiet": self.save}
        self._saved: tuple[str, str] | None = None

    def still(self) -> tuple[str, str]:
        """What is on screen now, as HTML and as text."""
        raise NotImplementedError

    def arrange(self, *children: Any) -> None:
        style = f"{markup.STYLE}<style>{_LIVE_CSS}.{self.name}-still {{ display: none }}</style>"
        reveal(styling := page(style), False)
        self.widget.children = (*children, styling, self.relay)

    def show(self) -> None:
        self.is_shown = True
        _close_replaced(self)
        display(self.widget)
        self._display_still(self.still(), is_update=False)

    def save(self) -> None:
        if self.is_shown and (still := self.still()) != self._saved:
            self._display_still(still, is_update=True)

    def on_return(self, action: Callable[[], None]) -> None:
        """For when the learner comes back to the notebook, from a file or another window."""
        self._on_event["return"], self.relay.reports_returns = action, True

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
        finally:
            if interrupts.is_control_moving():
                self.relay.send({})  # saving each picture of a drag would slow the next
            else:
                self.save()

    def callback(self, action: Callable[..., object]) -> Callable[..., None]:
        """For a widget to call. It has no cell to stop, so an interrupt ends here."""

        def call(*arguments: Any) -> None:
            with contextlib.suppress(KeyboardInterrupt), self.working():
                action(*arguments)

        return call

    def close(self) -> None:
        self.is_closed, self.is_shown = True, False
        close_all(self.widget)

    def _on_message(self, _: Any, message: dict[str, Any], __: Any) -> None:
        if "action" in message:
            self.callback(self.actions[message["action"]])(*message["arguments"])
        else:
            self._on_event[message["event"]]()

    def _display_still(self, still: tuple[str, str], is_update: bool) -> None:
        html, text = self._saved = still
        copy = markup.box(
            markup.paragraph(_SAVED, "faint") + html, f"pitfalls-still {self.name}-still"
        )
        bundle = {
            "text/html": f"{markup.STYLE}<style>{_STILL_CSS}</style>{copy}",
            "text/plain": text,
        }
        name = {"cuda_pitfalls": self.name}  # by which our JupyterLab extension finds the output
        display(bundle, raw=True, metadata=name, display_id=self.name, update=is_update)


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
