import shutil

import pytest

from cuda_pitfalls import catalog, lesson
from cuda_pitfalls.support import files
from tests.browser.jupyter import Notebook, chromium, maps, server, set_slider, write_notebook
from tests.programs.test_cell import RACE

pytestmark = pytest.mark.browser

FOUNDING = (
    "halo_wraparound",
    "undersized_buffer",
    "missing_barrier",
    "block_order",
    "kernel_arguments",
)


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_PITFALLS_CLASS", "simulator")
        with server(folder) as url, chromium() as browser:
            yield folder, lambda name: Notebook(browser, url(name))


@pytest.fixture
def opened(jupyter, request):
    """A lesson's notebook by name, or a new one from its cells; run from top to bottom."""
    folder, open_notebook = jupyter
    notebooks = []

    def opened(*cells, name=None):
        file = catalog.notebook_name(catalog.find(name)) if name else f"{request.node.name}.ipynb"
        if name:
            shutil.copy(files.NOTEBOOKS / file, folder)
        else:
            write_notebook(folder / file, "from cuda_pitfalls import lesson", *cells)
        notebooks.append(open_notebook(file))
        notebooks[-1].run_all()
        return notebooks[-1]

    yield opened
    for notebook in notebooks:
        assert all(url.startswith(("http://127.0.0.1", "blob:")) for url in notebook.requests)
        notebook.page.close()


def sees(output, text):
    output.locator("*:visible", has_text=text).first.wait_for()


def test_a_slider_changes_the_picture_and_a_click_explains_it(opened):
    lab = opened('lesson("halo_wraparound").show()').output(1)
    before = maps(lab).get_attribute("src")
    set_slider(lab, "images", 7)
    sees(lab, "560 of 35,840")
    assert maps(lab).get_attribute("src") != before
    assert lab.locator("img:visible").count() == 1  # the still picture hides beside a live lab
    box = maps(lab).bounding_box()
    maps(lab).click(position={"x": box["width"] / 6, "y": box["height"] / 2})
    sees(lab, "of block (")


@pytest.mark.parametrize("name", FOUNDING)
def test_from_symptom_to_accepted_fix(opened, name):
    notebook = opened(name=name)
    check = notebook.cell("lab.check()")
    sees(notebook.output(check), "Not yet")
    notebook.run(notebook.cell("%%fix lab"), f"%%fix lab\n{lesson(name).source('fixed')}")
    sees(notebook.run(check), "Passed")


def test_the_last_position_of_a_drag_wins(opened):
    lab = opened('lesson("halo_wraparound").show()').output(1)
    handle = lab.locator(".widget-slider", has_text="images").locator(".noUi-handle")
    handle.hover()
    box, mouse = handle.bounding_box(), lab.page.mouse
    mouse.down()
    mouse.move(box["x"] + 150, box["y"], steps=60)
    mouse.move(box["x"] + 40, box["y"], steps=60)
    mouse.up()
    images = round(float(handle.get_attribute("aria-valuenow")))
    assert images > 7
    sees(lab, f"{images * 80:,} of {images * 5120:,}")


def test_two_labs_keep_apart_and_a_cell_run_twice_leaves_one(opened):
    notebook = opened(
        'one = lesson("halo_wraparound")\ntwo = lesson("halo_wraparound")',
        "one.show()",
        "two.show()",
    )
    first, second = notebook.run(2), notebook.output(3)
    before = maps(second).get_attribute("src")
    set_slider(first, "images", 7)
    sees(first, "560 of 35,840")
    assert maps(second).get_attribute("src") == before
    assert first.locator(".pitfalls-live").count() == 1


def test_running_the_first_cell_again_keeps_the_lab_and_the_check_together(opened):
    notebook = opened('lab = lesson("start_here")', "lab.show(n=50)", "lab.check()", "", "")
    lab = notebook.output(2)
    notebook.run(1)
    notebook.run(4, f"%%fix lab\n{lesson('start_here').source('fixed')}")
    sees(lab, "Your version. On the simulator: all 50")
    notebook.output(3).get_by_role("button", name="Put the sliders there").click()
    sees(notebook.output(3), "The lab runs your version there")
    sees(notebook.run(1), "still runs your version")
    sees(notebook.run(5, "lab.check()"), "Passed")


def test_one_interrupt_stops_the_moves_that_piled_up(opened):
    notebook = opened(
        'lab = lesson("start_here")\nlab.use(lab.source().replace("    blocks =",'
        " \"    __import__('time').sleep(600 * (n > 99))\\n    blocks =\"))\nlab.show()"
    )
    lab = notebook.output(1)
    for name, value in (("n", 100), ("threads", 32), ("n", 200), ("threads", 64)):
        set_slider(lab, name, value)
    lab.get_by_role("button", name="Run 50 times").click()
    notebook.command("notebook:interrupt-kernel")
    sees(lab, "Stopped.")
    notebook.page.wait_for_timeout(1500)
    assert (maps(lab).count(), "Traceback" in lab.inner_text()) == (0, False)
    set_slider(lab, "n", 64)
    sees(lab, "all 64 cells are right")


def test_a_whole_program_shows_its_race_and_can_be_interrupted(opened):
    notebook = opened("%load_ext cuda_pitfalls", RACE, "print('alive')")
    notebook.output(3).get_by_text("alive").wait_for()
    assert notebook.output(2).locator(".streams .raced").count() == 2
    assert notebook.output(2).locator("img").count() == 0
    endless = "%%cuda\nint main() { cudaFree((void*)8); while (true) {} }"
    notebook.page.evaluate(
        """text => {
            const notebook = window.jupyterapp.shell.currentWidget.content;
            notebook.activeCellIndex = 2;
            notebook.activeCell.model.sharedModel.setSource(text);
            window.jupyterapp.commands.execute("notebook:run-cell");
        }""",
        endless,
    )
    notebook.output(2).get_by_text("Running").wait_for()
    notebook.command("kernelmenu:interrupt")
    notebook.output(2).get_by_text("invalid-call").wait_for()
