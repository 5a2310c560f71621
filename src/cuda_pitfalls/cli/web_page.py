"""A notebook, as it was saved, as one page that needs nothing installed and runs no script."""

import copy
import re
from collections.abc import Collection
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any

from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from cuda_pitfalls.support.errors import UsageError

_WIDGET = "application/vnd.jupyter.widget-view+json"
_MADE_BY = '<meta name="generator" content="cuda-pitfalls">'
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; form-action 'none';"
    " base-uri 'none'"
)
_CSS = resources.files(__package__).joinpath("web_page.css").read_text(encoding="utf-8")


def html(notebook: Any, title: str, neighbours: Collection[str] = (), summary: str = "") -> str:
    """Links to the notebooks among `neighbours` lead to their pages."""
    notebook = copy.deepcopy(notebook)
    notebook.metadata.pop("widgets", None)
    for cell in (each for each in notebook.cells if each.cell_type == "code"):
        cell.outputs = [each for each in cell.outputs if _WIDGET not in each.get("data", {})]
        if re.match(r"(?s)\s*(//[^\n]*\n\s*)*%%(cuda|fix)\b(?!.*\ndef )", cell.source):
            cell.metadata.magics_language = "cuda"
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )
    body = exporter.from_notebook_node(notebook)[0]
    for name in neighbours:
        body = body.replace(f'href="{escape(name)}', f'href="{escape(page_name(name))}')
    styles = "".join(dict.fromkeys(re.findall(r"(?s)<style>.*?</style>", body)))  # each has a copy
    colours = HtmlFormatter().get_style_defs(".highlight")
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">{_MADE_BY}
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="description" content="{escape(summary or title)}">
<title>{escape(title)}</title><style>{colours}{_CSS}</style>{styles}</head>
<body>{re.sub(r"(?s)<style>.*?</style>", "", body)}</body></html>
"""


def page_name(notebook_name: str) -> str:
    return str(Path(notebook_name).with_suffix(".html"))


def write(path: Path, page: str) -> None:
    if path.exists() and _MADE_BY.encode() not in path.read_bytes():
        raise UsageError(f"{path} was not made by this command, and is left as it is.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", errors="replace")
