"""Notebooks as web pages."""

import re

import nbformat
import pytest

from cuda_pitfalls import UsageError, catalog
from cuda_pitfalls.cli import sharing
from cuda_pitfalls.verifying import notebooks


def test_a_worked_notebook_becomes_a_page_with_its_pictures(tmp_path):
    cells = (
        'from cuda_pitfalls import lesson\nlab = lesson("halo_wraparound", "simulator")',
        "lab.show()",
        "%%fix lab\n// <img src=x> déjà\n__global__ void k() {}",
    )
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells[:2])))
    notebooks.execute(notebook, tmp_path).cells.append(nbformat.v4.new_code_cell(cells[2]))
    saved = "\ufeff" + nbformat.writes(notebook).replace("\n", "\r\n")
    (path := tmp_path / "my work.ipynb").write_bytes(saved.encode())
    sharing.write_html([path], None)
    head, body = (tmp_path / "my work.html").read_text(encoding="utf-8").split("<body>")
    assert body.count('src="data:image/png') == 3
    assert "cells are wrong" in body
    assert '<span class="c1">// &lt;img src=x&gt; déjà</span>' in body
    assert ("<style" in body, "<script" in body, "default-src 'none'" in head) == (
        False,
        False,
        True,
    )


def test_nothing_is_lost_to_bad_input(tmp_path):
    (path := tmp_path / "a.ipynb").write_text("{")
    with pytest.raises(UsageError, match=r"Cannot read .*a\.ipynb as a notebook"):
        sharing.write_html([path], None)
    nbformat.write(nbformat.v4.new_notebook(), path)
    (tmp_path / "a.html").write_text("mine")
    with pytest.raises(UsageError, match="left as it is"):
        sharing.write_html([path], None)
    assert (tmp_path / "a.html").read_text() == "mine"


def test_an_error_message_leads_from_the_index_to_a_lesson_that_can_be_read(tmp_path, monkeypatch):
    lesson = catalog.find("shared_tile_too_small")
    monkeypatch.setattr(catalog, "every_lesson", lambda: [lesson])
    sharing.write_html([], tmp_path)
    index = (tmp_path / "index.html").read_text(encoding="utf-8")
    link = re.search(r'(?s)cudaErrorIllegalAddress.*?href="(.*?)"', index)[1]
    page = (tmp_path / link).read_text(encoding="utf-8")
    assert "the launch ended with cudaErrorIllegalAddress" in page
    assert "<summary>Solution</summary>" in page
    assert re.search(r"(?s)The explanation</b></summary>\s*<p>The launch asks.*?</details>", page)
    assert "A picture of the fault</b></summary>" in page
    assert "google.colab" not in page
