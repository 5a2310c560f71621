"""The stepper's widget. Its script moves through time; only another film or thread is asked for."""

import json
from collections.abc import Callable
from importlib import resources
from typing import Any

import anywidget
import traitlets

from cuda_pitfalls.explain.watch.viewing import Viewing
from cuda_pitfalls.lab.showing import Live
from cuda_pitfalls.views import markup
from cuda_pitfalls.views import stepper as view
from cuda_pitfalls.work.plan import WARP_SIZE


class Stepper(anywidget.AnyWidget):  # type: ignore[misc]
    """It is a part of `owner`, which says how far its work is, and saves its still frames."""

    _esm = resources.files(__package__).joinpath("stepper.js").read_text(encoding="utf-8")
    _css = view.CSS
    film = traitlets.Unicode().tag(sync=True)  # as JSON, which ipykernel is slow to write
    step = traitlets.Int().tag(sync=True)  # where the script last came to rest, or is to begin

    def __init__(
        self, owner: Live, viewing: Viewing, has_gpu: bool, opens_at_mark: bool, whose: str = ""
    ) -> None:
        """`has_gpu` if the result that the learner sees elsewhere is a GPU's."""
        self._owner, self._has_gpu, self._whose = owner, has_gpu, whose
        step = _before_mark(viewing) if opens_at_mark else 0
        super().__init__(film=self._script(viewing), step=step)
        self.on_msg(self._on_message)

    def still(self) -> tuple[str, str]:
        return view.stills(self.viewing, self._title, self.step)

    def _load(self, viewing: Viewing, step: int) -> None:
        script = self._script(viewing)
        self.step, self.film = step, script

    def _script(self, viewing: Viewing) -> str:
        title = self._whose + view.heading(viewing, self._has_gpu)
        extras = {"title": markup.prose(title), "thread": _followed(viewing, viewing.thread)}
        script = view.script(viewing) | extras
        self.viewing, self._title = viewing, title
        return json.dumps(script, separators=(",", ":"))

    def _on_message(self, _: Any, message: dict[str, Any], __: Any) -> None:
        actions: dict[str, Callable[..., None]] = {
            "follow": self._follow,
            "rest_at": self._rest_at,
            "show_block": self._show_block,
            "show_gap": self._show_gap,
            "show_launch": self._show_launch,
            "swap": self._swap,
        }
        self._owner.callback(actions[message["action"]])(*message["arguments"])

    def _follow(self, warp: int, lane: int) -> None:
        launch, answer = self.viewing.names.launch, None
        place, inside = divmod(warp, launch.warps_per_block)
        try:
            first = self.viewing.reel.camera.blocks[place] * launch.thread_span
            answer = json.dumps(_followed(self.viewing, first + inside * WARP_SIZE + lane))
        finally:  # the script asks for no other until it has an answer
            self.send({"thread": answer})

    def _rest_at(self, step: int) -> None:
        self.step = min(step, len(self.viewing.reel.shots) - 1)

    def _show_launch(self, number: int) -> None:
        self._load(Viewing(self.viewing.subject, number), 0)

    def _show_block(self, block: int) -> None:
        self._load(Viewing(self.viewing.subject, self.viewing.names.number, block), 0)

    def _show_gap(self, time: int) -> None:
        viewing = self.viewing.around(time)
        self._load(viewing, viewing.reel.step_before(time))

    def _swap(self) -> None:
        viewing = self.viewing.usual or self.viewing.other_order()
        self._load(viewing, _before_mark(viewing))


def _before_mark(viewing: Viewing) -> int:
    return viewing.marks[0] - 1 if viewing.marks else 0


def _followed(viewing: Viewing, thread: int) -> dict[str, Any]:
    return view.thread_script(viewing, thread, viewing.follow(thread))
