"""`python -m benchmarks.stepper [LESSON ...]`: opening the stepper and stepping, in JupyterLab."""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import table
from cuda_pitfalls import catalog, lesson
from tests.browser.jupyter import Notebook, chromium, server, write_notebook

# From running the cell until the frame after the stepper is on the page.
TIME_OPENING = """async index => {
    const notebook = window.jupyterapp.shell.currentWidget.content;
    const cell = notebook.widgets[notebook.activeCellIndex = index].node;
    const start = performance.now();
    window.jupyterapp.commands.execute("notebook:run-cell");
    while (!cell.querySelector(".pitfalls-live .stepper .source div")) {
        await new Promise(requestAnimationFrame);
    }
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""

# Each step's script, style, layout and paint: a task that is queued in a frame follows its paint.
TIME_STEPS = """async output => {
    const slider = output.querySelector(".stepper input[type=range]"), times = [];
    for (let n = 0; n < 40; n++) {
        await new Promise(requestAnimationFrame);
        const start = performance.now();
        slider.value = Math.floor(slider.max / 2) - 20 + n;
        slider.dispatchEvent(new Event("input"));
        await new Promise(resolve => setTimeout(resolve));
        times.push(performance.now() - start);
    }
    return times;
}"""


def measure(browser, url, folder, name):
    start = f"from cuda_pitfalls import lesson\nlab = lesson({name!r})\n"
    watch = "lab.watch()"
    write_notebook(folder / f"{name}.ipynb", start + "lab.show(**lab.lesson.failing)", watch, watch)
    notebook = Notebook(browser, url(f"{name}.ipynb"), height=2000)
    notebook.run(0).locator(".pitfalls-live .verdict").first.wait_for()
    first, again = (notebook.page.evaluate(TIME_OPENING, index) for index in (1, 2))
    steps = notebook.output(1).evaluate(TIME_STEPS)
    notebook.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    notebook.page.close()
    return name, first, again, statistics.median(steps), max(steps)


def is_launched(name):
    lab = lesson(name, "simulator")
    return not lab.run(**lab.lesson.failing).run.plan.refusals


if __name__ == "__main__":
    names = list(filter(is_launched, sys.argv[1:] or catalog.names()))
    with tempfile.TemporaryDirectory() as folder, server(folder) as url, chromium() as browser:
        table(
            ("lesson", "first opening, ms", "second, ms", "median step, ms", "slowest step, ms"),
            (measure(browser, url, Path(folder), name) for name in names),
        )
