import re

import pytest

from cuda_pitfalls.support import files

PAGES = [*files.ROOT.glob("*.md"), *(files.ROOT / "docs").glob("*.md")]


def test_the_examples_of_the_python_interface_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (files.ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["mine"].run().wrong_count == 0


def test_the_example_of_cupy_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (files.ROOT / "docs" / "cupy.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names := {})
    assert names["mine"].run().wrong_count == 1


def test_the_example_of_a_whole_program_runs():
    text = (files.ROOT / "docs" / "programs.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names := {})
    assert names["run"].findings


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
