"""`cuda-pitfalls copy`, as the course changes and as people change their folders."""

import hashlib
import json
import shutil

import pytest

from cuda_pitfalls.cli.main import main
from cuda_pitfalls.support import files


def notebook(lesson, note=""):
    return json.dumps({"cells": [{"cell_type": "code", "source": f'lesson("{lesson}")  # {note}'}]})


@pytest.fixture
def ship(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "NOTEBOOKS", shipped := tmp_path / "shipped")

    def release(*lessons, edition=""):
        shutil.rmtree(shipped, ignore_errors=True)
        shipped.mkdir()
        for number, name in enumerate(lessons):
            (shipped / f"{number:02}_{name}.ipynb").write_text(notebook(name, edition))

    release("a", "b", "c")
    return release


@pytest.fixture
def mine(tmp_path, ship):
    """As versions 0.1.0 to 0.2.0 made it."""
    folder = shutil.copytree(files.NOTEBOOKS, tmp_path / "mine")
    record = {
        each.name: hashlib.sha256(repr((each.read_bytes(),)).encode()).hexdigest()[:32]
        for each in folder.iterdir()
    }
    (folder / ".cuda-pitfalls-editions.json").write_text(json.dumps(record, indent=1))
    return folder


@pytest.fixture
def copy(mine, capsys):
    def run(folder=mine):
        assert main(["copy", str(folder)]) == 0
        return capsys.readouterr().out

    return run


def notes(folder):
    return {each.stem: each.read_text().split("# ")[1][:-4] for each in folder.glob("*.ipynb")}


def test_a_deleted_notebook_stays_deleted_under_any_number(mine, ship, copy):
    (mine / "01_b.ipynb").unlink()
    (mine / "scribbles.ipynb").write_text(notebook("c"))
    assert copy() == ""
    ship("b", "a", "c", "d", edition="new")
    copy()
    assert notes(mine) == {"01_a": "new", "02_c": "new", "03_d": "new", "scribbles": ""}


def test_a_renamed_notebook_is_replaced_once(mine, copy):
    (mine / "01_b.ipynb").rename(mine / "week_1.ipynb")
    copy()
    (mine / "01_b.ipynb").unlink()
    assert (copy(), set(notes(mine))) == ("", {"00_a", "week_1", "02_c"})


def test_an_edited_copy_in_a_new_folder_is_outdated_only_by_a_later_edition(ship, copy, tmp_path):
    (new := tmp_path / "new").mkdir()
    (new / "01_b.ipynb").write_text(notebook("b", "edited"))
    assert "newer" not in copy(new) + copy(new)
    ship("a", "b", "c", edition="new")
    assert "newer version of 01_b.ipynb" in copy(new)
    assert notes(new) == {"00_a": "new", "01_b": "edited", "02_c": "new"}


@pytest.mark.parametrize("has_record", [True, False])
def test_renumbering_keeps_the_work_and_leaves_no_duplicates(has_record, mine, ship, copy):
    (mine / "01_b.ipynb").write_text(notebook("b", "work"))
    if not has_record:
        (mine / files.EDITIONS).unlink()
    ship("d", "c", "a", "b")
    assert "01_b.ipynb is now 03_b.ipynb." in copy()
    assert notes(mine) == {"00_d": "", "01_c": "", "02_a": "", "03_b": "work"}
    assert "is now" not in copy()


def test_work_under_both_numbers_is_kept(mine, ship, copy):
    for name in ("01_b", "00_b", "01_a"):
        (mine / f"{name}.ipynb").write_text(notebook(name[-1], name))
    ship("b", "a", "c")
    assert "both are kept" in copy()
    assert notes(mine) == {"00_b": "00_b", "01_b": "01_b", "01_a": "01_a", "02_c": ""}
    assert copy() == ""
