"""A result, a cell's story and a verdict, in words."""

from html import escape

from cuda_pitfalls.course.result import LUCKY, RIGHT, WRONG, Result
from cuda_pitfalls.course.story import Deed, Story
from cuda_pitfalls.course.sweep import Tally
from cuda_pitfalls.course.verdict import Verdict
from cuda_pitfalls.results import SIMULATOR, in_a_sentence
from cuda_pitfalls.simulator.machine import codes
from cuda_pitfalls.views import markup

_CLASSES = {RIGHT: "right", LUCKY: "lucky", WRONG: "wrong"}
_VERBS = {
    codes.READ_EVENT: "read",
    codes.WRITE_EVENT: "wrote",
    codes.ATOMIC_EVENT: "atomically updated",
}
_MOST_OUTPUT = 4000


def headline(result: Result, version: str, hide_error: bool) -> str:
    text = f"{version.capitalize()}. {result.summary(hide_error)}"
    start = 0
    for part in result.parts if hide_error or not result.error else ():
        if part.size == 1:
            name, got, wanted = (
                result.locate(start)[0],
                result.output.flat[start],
                result.expected.flat[start],
            )
            text += f" `{name}` is {got:,g}" + (
                f", and should be {wanted:,g}." if result.wrong.flat[start] else "."
            )
        start += part.size
    return markup.paragraph(text, f"verdict {_CLASSES[result.state]}")


def printed(result: Result) -> str:
    output = result.run.output
    return markup.verbatim(output[:_MOST_OUTPUT] + "\n..." * (len(output) > _MOST_OUTPUT))


def findings(result: Result, links: dict[str, tuple[str, str]]) -> str:
    """`links` gives, for a kind of finding, the title and the file of a lesson on it."""
    items = []
    for finding in result.findings:
        title, file = links.get(finding.kind, ("", ""))
        link = f' <a href="{escape(file)}" target="_blank">Lesson: {escape(title)}</a>' * bool(file)
        items.append(f"<li>{markup.prose(str(finding))}{link}</li>")
    source = "These come from the simulator, which ran the same launch." * (
        result.device != SIMULATOR and bool(items)
    )
    listed = (
        f"<ul>{''.join(items)}</ul>"
        if items
        else markup.paragraph("The checks found nothing." * result.run.was_checked)
    )
    return (
        listed
        + markup.paragraph(source, "faint")
        + markup.bullets(f"Note: {note}" for note in result.notes)
    )


def _deed(deed: Deed) -> list[str]:
    step, faults = (
        deed.step,
        " ".join(f'<span class="fault">{escape(each)}</span>' for each in deed.faults),
    )
    return [
        str(step.line),
        markup.prose(f"{_VERBS[step.kind]} {step.cell}"),
        escape(step.value),
        faults,
    ]


def story(told: Story, result: Result) -> str:
    if result.error:
        facts = f"`{told.name}` should be {told.expected}. The launch {result.ending}."
    else:
        facts = f"`{told.name}` is {told.value}" + (
            f", and should be {told.expected}." if told.is_wrong else ", which is right."
        )
    if told.write is None:
        facts += " No thread wrote it."
    else:
        launch = f" in launch {told.write.thread.launch + 1}" * (len(result.run.plan.launches) > 1)
        last = (
            f"It was written {told.write_count:,} times, last"
            if told.write_count > 1
            else "It was written"
        )
        facts += f" {last} by {told.write.thread}{launch}, at line {told.write.line}."
    source = (
        "The value is the GPU's. The story is the simulator's, whose order of threads may differ."
        * (result.device != SIMULATOR)
    )
    deeds = (
        markup.table(("line", "that thread", "value", ""), map(_deed, told.deeds))
        if told.deeds
        else ""
    )
    more = f"{told.deeds_left_out:,} more of its accesses are not shown." * bool(
        told.deeds_left_out
    )
    return (
        markup.paragraph(facts, "verdict")
        + deeds
        + markup.paragraph(f"{more} {source}".strip(), "faint")
    )


def tally(counted: Tally) -> str:
    where = in_a_sentence(counted.device)
    text = f"On {where}, {counted.wrong_runs} of {counted.runs} runs were wrong."
    if counted.error:
        text = f"On {where}, run {counted.runs} ended with {counted.error}."
    elif counted.findings and not counted.wrong_runs:
        text += " The finding is still there."
    return markup.paragraph(text, f"verdict {_CLASSES[counted.state]}")


def verdict(judged: Verdict) -> str:
    return markup.paragraph(repr(judged), f"verdict {'right' if judged.passed else 'wrong'}")
