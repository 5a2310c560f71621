"""Executes notebooks, with the learner's part played."""

import os

import nbformat
from nbclient import NotebookClient

from cuda_pitfalls import catalog, lesson
from cuda_pitfalls.support import files


def read(name):
    return nbformat.read(files.NOTEBOOKS / catalog.notebook_name(catalog.find(name)), 4)


def solved(name):
    """Each check is followed by the solution in a cell of its own, and by the check again."""
    notebook, lab = read(name), lesson(name)
    benches, cells = iter((lab, *lab.others)), []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.source.startswith("%%fix"):
            target = cell.source.split()[1]
            fix = f"%%fix {target}\n{next(benches).source('fixed')}"
        elif cell.source.endswith(".check()") and cell.source == f"{target}.check()":
            cells += map(nbformat.v4.new_code_cell, (fix, cell.source))
    notebook.cells = cells
    return notebook


def execute(notebook, folder, allow_errors=False, **environment):
    client = NotebookClient(
        notebook, timeout=300, allow_errors=allow_errors, resources={"metadata": {"path": folder}}
    )
    return client.execute(env=os.environ | environment)


def texts(cell):
    outputs = cell.get("outputs", [])
    plain = (
        out.get("text")
        or out.get("data", {}).get("text/plain")
        or "\n".join(out.get("traceback", []))
        for out in outputs
    )
    return "\n".join(filter(None, plain))
