"""`python -m benchmarks.notebooks`: each notebook from top to bottom, in a new kernel."""

import tempfile
from datetime import datetime

import nbformat
from nbclient import NotebookClient

from benchmarks.timing import table
from cuda_pitfalls import catalog
from cuda_pitfalls.verifying.notebooks import read

PEAK = 'print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)'


def measure(name, folder):
    notebook = read(*catalog.notebooks_of(catalog.find(name)))
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
    start = datetime.now().astimezone()
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()

    def seconds_until(cell):
        done = datetime.fromisoformat(cell.metadata.execution["shell.execute_reply"])
        return (done - start).total_seconds()

    lab = next(cell for cell in notebook.cells if cell.source == "lab.show()")
    last = notebook.cells[-1]
    return name, seconds_until(lab), seconds_until(last), float(last.outputs[0].text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(each.name, folder) for each in catalog.every_lesson()]
    table(("notebook", "to the lab's first picture, s", "to the end, s", "MiB at most"), rows)
