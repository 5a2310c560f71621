"""Real JupyterLab on loopback, in headless Chromium. The benchmarks use it too."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import nbformat

EXTENSIONS = Path(__file__).parents[2] / "extensions"
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(url, process, seconds=180):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return urllib.request.urlopen(url, timeout=5).read()
        except OSError:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


@contextlib.contextmanager
def server(folder, theme="JupyterLab Light"):
    """Yields a function from a notebook's name to its address."""
    port, token = free_port(), secrets.token_hex(8)
    with tempfile.TemporaryDirectory() as scratch:
        for name, values in {**SETTINGS, "apputils-extension/themes": {"theme": theme}}.items():
            path = Path(scratch, "settings", "@jupyterlab", f"{name}.jupyterlab-settings")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        homes = {
            "JUPYTERLAB_SETTINGS_DIR": "settings",
            "JUPYTERLAB_WORKSPACES_DIR": "spaces",
            "JUPYTER_RUNTIME_DIR": "run",
        }
        options = [
            f"--port={port}",
            f"--IdentityProvider.token={token}",
            "--no-browser",
            "--allow-root",
            "--expose-app-in-browser",
            "--LabApp.extension_manager=readonly",
            f"--LabApp.extra_labextensions_path={EXTENSIONS / 'jupyterlab'}",
        ]
        process = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=os.environ | {name: str(Path(scratch, part)) for name, part in homes.items()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            wait_for(f"http://127.0.0.1:{port}/api", process)
            yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?reset&token={token}"
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "Install Chromium, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def write_notebook(path, *cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    nbformat.write(notebook, path)


class Notebook:
    def __init__(self, browser, url, height=900):
        self.page = browser.new_page(viewport={"width": 1280, "height": height})
        self.page.set_default_timeout(90_000)
        self.requests = []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)
        self._wait_for_kernel()

    def _wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status ==="
            " 'idle'"
        )

    def command(self, name):
        self.page.evaluate(
            "name => window.jupyterapp.commands.execute(name).then(() => null)", name
        )

    def reload(self):
        self.page.reload()
        self._wait_for_kernel()

    def kernel(self, method):
        self.page.evaluate(
            "method => window.jupyterapp.shell.currentWidget.sessionContext[method]()", method
        )

    def save(self):
        self.page.evaluate("window.jupyterapp.shell.currentWidget.context.save()")

    def run_all(self):
        self.command("notebook:run-all-cells")

    def cell(self, start, nth=0):
        """The index of the code cell whose text begins so."""
        texts = self.page.evaluate(
            "window.jupyterapp.shell.currentWidget.content.widgets.map(c =>"
            " c.model.sharedModel.getSource())"
        )
        return [number for number, text in enumerate(texts) if text.startswith(start)][nth]

    def select(self, index, text=None):
        self.page.evaluate(
            """([index, text]) => {
                const notebook = window.jupyterapp.shell.currentWidget.content;
                notebook.deselectAll();
                notebook.activeCellIndex = index;
                if (text !== null) notebook.activeCell.model.sharedModel.setSource(text);
            }""",
            [index, text],
        )

    def run(self, index, text=None):
        self.select(index, text)
        self.command("notebook:run-cell")
        return self.output(index)

    def output(self, index):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-Cell-outputArea")


def set_slider(lab, name, value):
    readout = lab.locator(".widget-slider", has_text=name).locator(".widget-readout")
    readout.fill(str(value))
    readout.press("Enter")


def maps(lab):
    return lab.locator(".pitfalls-live .map img").first


def sees(output, text):
    output.locator("*:visible", has_text=text).first.wait_for()


def expect(locator):
    from playwright import sync_api  # `make test` collects these files, and does not install it

    sync_api.expect.set_options(timeout=60_000)
    return sync_api.expect(locator)
