"""The smaller widgets of a lesson: its question, its hints, its sweep and its verdict."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as widgets

from cuda_pitfalls.course import current, sweep
from cuda_pitfalls.course.check.verdict import Verdict
from cuda_pitfalls.course.exercise import Exercise, Version
from cuda_pitfalls.course.lesson import Question
from cuda_pitfalls.course.recordings import Recording
from cuda_pitfalls.lab.showing import Live, button, row
from cuda_pitfalls.support.progress import line
from cuda_pitfalls.views import markup, report, sweep_map
from cuda_pitfalls.work.outcome import Options, in_a_sentence


def ask(question: Question) -> Live:
    live, answer = Live(), widgets.HTML()
    labels = [
        (option.text.replace("`", ""), number) for number, option in enumerate(question.options)
    ]
    choices = widgets.RadioButtons(
        options=labels, value=None, layout={"width": "auto", "max_width": "900px"}
    )

    def reply(change: Any) -> None:
        option = question.options[change["new"]]
        text = f"{'Yes' if option.is_right else 'No'}. {option.answer}"
        answer.value = markup.box(
            markup.paragraph(text, f"verdict {'right' if option.is_right else 'wrong'}")
        )

    choices.observe(reply, "value")
    asked = f"<p><b>{markup.prose(question.text)}</b></p>"
    live.arrange(widgets.HTML(markup.box(asked)), choices, answer)
    live.show()
    texts = [option.text for option in question.options]
    live.show_still(asked + markup.bullets(texts), "\n- ".join([question.text, *texts]))
    return live


def offer(pages: Mapping[str, Callable[[], str]]) -> Live:
    """A button for each page, which stays out of the saved notebook until it is asked for."""
    live, page = Live(), widgets.HTML()

    def opening(content: Callable[[], str]) -> Callable[[], None]:
        def open_page() -> None:
            page.value = markup.box(content())

        return live.callback(open_page)

    live.arrange(
        row(*(button(label, opening(content)) for label, content in pages.items())),
        live.status,
        page,
    )
    live.show()
    text = f"With a running kernel, there are buttons here: {', '.join(pages)}."
    live.show_still(markup.paragraph(text, "faint"), text)
    return live


def show_sweep(
    exercise: Exercise,
    version: Version,
    options: Options,
    recording: Recording | None,
    go_to: Callable[[dict[str, Any]], str],
) -> Live:
    live, picture, chart = Live(), widgets.HTML(), sweep_map.SweepMap(exercise.sweep)
    settings, tallies = sweep.settings(exercise), list[sweep.Tally]()

    def click(x: float, y: float) -> None:
        if setting := chart.setting_at(x, y):
            live.say(go_to(setting))

    def draw(shown: Sequence[sweep.Tally], is_done: bool) -> str:
        devices = " and ".join(dict.fromkeys(in_a_sentence(each.device) for each in shown))
        whose = current.label(version.name)
        so_far = "" if is_done else f": {len(shown)} of {len(settings)}"
        html = chart.html(shown, f"One run of {whose} each, on {devices}{so_far}")
        if is_done and recording and version.name == "broken" and devices == "the simulator":
            title = f"{recording.label}, with how many runs were wrong"
            html += chart.html(recording.tallies, title, is_recording=True)
        return (
            html
            + sweep_map.legend(exercise.counts_traffic)
            + markup.paragraph("Click a setting to move the lab's sliders there.", "faint")
        )

    live.arrange(picture, live.status, on_click=click)
    live.show()
    try:
        with live.working(), line() as is_due:
            for setting in settings:
                tallies += sweep.repeat(exercise, version, setting, options, runs=1)
                if is_due(f"Setting {len(tallies)} of {len(settings)}"):
                    picture.value = markup.box(draw(tallies, is_done=False))
    except KeyboardInterrupt:
        live.say("")  # the cell says it
        raise
    finally:
        html = draw(tallies, is_done=len(tallies) == len(settings))
        picture.value = markup.box(html)
    live.show_still(
        html, "\n".join(f"{each.setting}: {each.state} on {each.device}" for each in tallies)
    )
    return live


def show_refusal(verdict: Verdict, go_there: Callable[[], str]) -> Live:
    live, html = Live(), report.verdict(verdict)
    going = button("Put the sliders there", live.callback(lambda: live.say(go_there())))
    live.arrange(widgets.HTML(markup.box(html)), row(going), live.status)
    live.show()
    live.show_still(html, repr(verdict))
    return live
