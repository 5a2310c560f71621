"""Follows the worked example of docs/teaching.md."""

import csv
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import nbformat
import pytest

from cuda_pitfalls import lesson
from cuda_pitfalls.cli.main import main
from cuda_pitfalls.support import files
from cuda_pitfalls.verifying import notebooks
from tests.helpers import texts

PAGE = (files.ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")


def follow(heading, but=None):
    """A block is commands, or the file that was last named before it."""
    section = PAGE.split(f"### {heading}\n")[1].split("\n### ")[0]
    for before, kind, block in re.findall(r"(.*?)```(\w+)\n(.*?)```", section, re.DOTALL):
        if kind != "sh":
            Path(re.findall(r"`(tiled_product/\S+)`", before)[-1]).write_text(block)
            continue
        for line in block.splitlines():
            program, *words = shlex.split(line)
            if program != "cuda-pitfalls":
                subprocess.run(line, shell=True, check=True)
            elif words[0] != but:
                assert main(words) == 0


def test_a_lesson_is_made_handed_out_and_marked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("Make it")
    follow("Hand it out")

    shutil.unpack_archive("homework.tgz", "home", filter="data")
    theirs, own = tmp_path / "home" / "tiled_product", lesson("tiled_product")
    assert not [each for each in theirs.rglob("*") if "__shared__" in each.read_text()]
    (handed_in := tmp_path / "handed_in").mkdir()
    shutil.copy(theirs / "tiled_product.ipynb", handed_in / "bo.ipynb")
    notebook = notebooks.read(theirs / "tiled_product.ipynb")
    (cell,) = (each for each in notebook.cells if each.source.startswith("%%fix"))
    cell.source = f"%%fix lab\n{own.source('fixed')}"
    notebook.cells.append(nbformat.v4.new_code_cell("lab.solution()"))
    notebooks.execute(notebook, theirs, CUDA_PITFALLS_CLASS="simulator")
    assert list(notebooks.errors(notebook)) == []
    said = "\n".join(map(texts, notebook.cells))
    assert ("Passed." in said, "without its solution" in said) == (True, True)
    nbformat.write(notebook, handed_in / "ada.ipynb")
    (handed_in / "cy.cu").write_text(own.source("wrong_one_barrier"))
    (handed_in / "di.cu").write_text(own.source())
    half_tiled = own.source("fixed").replace(
        "right[k][x];", "(start + k < n && col < n ? b[(start + k) * n + col] : 0);"
    )
    (handed_in / "eve.cu").write_text(half_tiled)

    follow("Mark it")
    with Path("marks.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    shown = re.findall(r"^\| (\w+\.\w+) \| (.*?) \|(.*?)\|(.*?)\|$", PAGE, re.MULTILINE)
    assert len(rows) == 5
    for row, (name, result, setting, reason) in zip(rows, shown, strict=True):
        assert (row["submission"], row["result"], row["setting"]) == (name, result, setting.strip())
        assert reason.strip(" …") in row["reason"]


@pytest.mark.parametrize(
    ("token", "complaint"),
    [
        ("if (t == 0) s[0] = 0;", "no values"),
        ("s[t] = 0; sum = s[t];", "no values"),
        ("s[t] = 0; __syncthreads(); sum = s[255 - t];", "few values"),
        ("s[t] = 0; __syncthreads(); for (int k = 0; k < n; k++) sum += s[k];", "the budget is 6"),
    ],
)
def test_a_token_use_of_shared_memory_is_refused(token, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("Make it", but="verify")
    lab = lesson("tiled_product", "simulator")
    opening = "float sum = 0; __shared__ float s[256]; int t = threadIdx.y * 16 + threadIdx.x;"
    untiled = lab.source().replace("float sum = 0;", "")
    verdict = lab.check(untiled.replace("if (row", f"{opening} {token} if (row"))
    assert complaint in verdict.reason


def test_the_method_is_demanded_at_ragged_sizes_too(tmp_path, monkeypatch):
    monkeypatch.setattr("cuda_pitfalls.course.check.search.BUDGET", 30)
    monkeypatch.chdir(tmp_path)
    follow("Make it", but="verify")
    lab = lesson("tiled_product", "simulator")
    tiled, untiled = lab.source("fixed"), lab.source().partition("int n) {")[2]
    for condition, n in ("n % 16", 47), ("n < 47", 44):
        verdict = lab.check(
            tiled.replace(
                "int n) {", f"int n) {{ if ({condition}) {{ do {{{untiled} while (0); return; }}"
            )
        )
        assert (verdict.knobs, "no values" in verdict.reason) == ({"n": n}, True)
    # It fills whole tiles at any size, and so moves more than the budget at a ragged one.
    edit = "row < n && start + x < n ? a[row * n + start + x] : 0"
    padded = tiled.replace(edit, "a[min(row * n + start + x, n * n - 1)] * (start + x < n)")
    path = Path("tiled_product/lesson.py")
    path.write_text(path.read_text().replace("budget=6", "budget=2.34"))
    assert padded != tiled
    assert lesson("tiled_product", "simulator").check(padded).passed
