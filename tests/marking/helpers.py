import csv
import json
import textwrap

from cuda_pitfalls import catalog
from cuda_pitfalls.cli.main import main
from cuda_pitfalls.support import files


def source(name, version="fixed", number=1):
    return catalog.find(name).exercises[number - 1].version(version).text


def after(lines):
    """Lesson 0's solution, with `lines` before it."""
    return f"{textwrap.dedent(lines)}\n{source('start_here')}"


def notebook(name, **fixes):
    """The lesson's own, with other text in the `%%fix` cells of these labs."""
    path = files.NOTEBOOKS / catalog.notebook_name(catalog.find(name))
    content = json.loads(path.read_text(encoding="utf-8"))
    for cell in content["cells"]:
        magic, _, lab = "".join(cell["source"]).partition("\n")[0].partition(" ")
        if magic == "%%fix" and (text := fixes.get(lab.replace(".", "_"))):
            cell["source"] = f"%%fix {lab}\n{text}".splitlines(keepends=True)
    return content


def code_cells(*texts):
    return {"cells": [{"cell_type": "code", "source": each} for each in texts]}


def hand_in(folder, handed):
    for name, content in handed.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def rows_for(folder, *options):
    table = folder.with_name("marks.csv")
    assert main(["mark", str(folder), "--csv", str(table), *options]) == 0
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def marked(tmp_path, handed, *options):
    """The row of each file, by its name."""
    rows = rows_for(hand_in(tmp_path / "class", handed), *options)
    return {row["submission"]: row for row in rows}


def results(rows):
    return {name: row["result"] for name, row in rows.items()}
