import shutil

import pytest

from cuda_pitfalls import catalog
from cuda_pitfalls.support import files
from tests.browser.jupyter import Notebook, chromium, server, write_notebook


@pytest.fixture(scope="package")
def jupyter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_PITFALLS_CLASS", "simulator")
        with server(folder) as url, chromium() as browser:
            yield folder, lambda name: Notebook(browser, url(name))


@pytest.fixture
def opened(jupyter, request):
    """A lesson's notebook by name, a new one from its cells, or the test's own again."""
    folder, open_notebook = jupyter
    notebooks = []

    def opened(*cells, name=None, runs=True):
        file = catalog.notebook_name(catalog.find(name)) if name else f"{request.node.name}.ipynb"
        if name:
            shutil.copy(files.NOTEBOOKS / file, folder)
        elif cells:
            write_notebook(folder / file, "from cuda_pitfalls import lesson", *cells)
        notebooks.append(open_notebook(file))
        if runs:
            notebooks[-1].run_all()
        return notebooks[-1]

    yield opened
    for notebook in notebooks:
        assert all(url.startswith(("http://127.0.0.1", "blob:")) for url in notebook.requests)
        notebook.page.close()
