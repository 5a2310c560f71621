"""What a lesson's buttons would show, for a page on which nothing can be pressed."""

from html import escape

from cuda_pitfalls.lab import showing
from cuda_pitfalls.lab.lesson_lab import Lab
from cuda_pitfalls.lab.workbench import Workbench
from cuda_pitfalls.views import markup


def _folded(title: str, html: str) -> str:
    return f"<details><summary>{title}</summary>{html}</details>"


def predict(lab: Lab) -> None:
    if not (question := lab.lesson.question):
        return
    options = (
        _folded(
            markup.prose(text),
            markup.paragraph(
                f"{'Yes' if is_right else 'No'}. {answer}",
                f"verdict {'right' if is_right else 'wrong'}",
            ),
        )
        for text, answer, is_right in question.options
    )
    showing.show(f"<p><b>{markup.prose(question.text)}</b></p>{''.join(options)}", question.text)


def show(bench: Workbench) -> None:
    """Where it fails. For the lesson's own exercise, with a cell's story and the findings."""
    if isinstance(bench, Lab):
        panel = bench.panel
        panel.go_to(bench.lesson.failing)
        if panel.result and panel.result.wrong_count and not panel.result.error:
            panel.steps.explain.click()
        panel.steps.findings.value = True
    bench.show()


def help(bench: Workbench) -> None:
    pages = bench.help_pages()
    showing.show("".join(_folded(escape(name), page()) for name, page in pages.items()), "")
