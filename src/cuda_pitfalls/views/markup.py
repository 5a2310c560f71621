"""HTML from text. Whatever a learner or a compiler wrote passes through `escape` or `prose`."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from html import escape
from importlib import resources

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import CudaLexer, PythonLexer

_CSS = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
STYLE = f"<style>{_CSS}</style>"


def prose(text: str) -> str:
    """Plain text, in which backticks mark code."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text))


def box(content: str, kind: str = "") -> str:
    # The last two classes keep MathJax away from any dollar sign.
    return (
        f'<div class="pitfalls {kind} tex2jax_ignore mathjax_ignore">{content}</div>'
        if content
        else ""
    )


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{prose(text)}</p>' if text else ""


def bullets(items: Iterable[str]) -> str:
    listed = "".join(f"<li>{prose(item)}</li>" for item in items)
    return f"<ul>{listed}</ul>" if listed else ""


def verbatim(text: str) -> str:
    return f"<pre>{escape(text)}</pre>" if text else ""


def table(head: Iterable[str], rows: Iterable[Iterable[str]], kind: str = "") -> str:
    """The cells of `rows` are HTML already."""
    top = "".join(f"<th>{escape(each)}</th>" for each in head)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="wide"><table class="rows {kind}"><tr>{top}</tr>{body}</table></div>'


def acting(name: str, *arguments: int) -> str:
    """The attributes of an element whose click calls the action of this name, in its `Live`."""
    return f'data-action="{name}" data-arguments="{json.dumps(arguments)}"'


def button(text: str, name: str, *arguments: int) -> str:
    return f'<button class="action" {acting(name, *arguments)}>{escape(text)}</button>'


def _line(kind: str, html: str) -> str:
    return f'<span class="line {kind}">{html}\n</span>'


def _titled(title: str, lines: Iterable[str]) -> str:
    return f'<div class="listing"><b>{escape(title)}</b><pre>{"".join(lines)}</pre></div>'


def coloured(text: str, is_python: bool = False) -> list[str]:
    """Each line as HTML."""
    lexer = (PythonLexer if is_python else CudaLexer)(stripnl=False)
    # Not `splitlines`, which also breaks at a form feed, where a compiler does not.
    html: str = highlight(text.rstrip(), lexer, HtmlFormatter(nowrap=True))
    return html.rstrip("\n").split("\n")


def listing(title: str, text: str, is_python: bool = False) -> str:
    lines = coloured(text, is_python)
    return _titled(title, (_line("", f"<i>{n} </i>{line}") for n, line in enumerate(lines, 1)))


def quotation(lines: Mapping[int, str]) -> str:
    """Some lines of a source, by their numbers."""
    return "".join(
        f'<div class="quote"><i>{number} </i><span>{escape(text.strip()[:200])}</span></div>'
        for number, text in lines.items()
    )


def difference(before: str, after: str) -> str:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]
    kinds = {"+": "added", "-": "removed"}
    shown = (
        _line(kinds.get(line[0], ""), "..." if line[0] == "@" else escape(line)) for line in lines
    )
    return _titled("- the starter, + the solution", shown)


def key(colours: Iterable[tuple[str, str]]) -> str:
    """A swatch of each colour, and what it means."""
    return " ".join(
        f'<span><i class="key" style="background:{colour}"></i>{escape(meaning)}</span>'
        for colour, meaning in colours
    )
