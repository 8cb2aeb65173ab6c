"""A real JupyterLab, started by `workbench lab`, in the system's Chromium."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

TOKEN = "only-for-this-test"
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
QUIET_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
VIEWPORT = {"width": 1280, "height": 1500}

PATIENCE = int(os.environ.get("BROWSER_PATIENCE_MS", 60_000))
expect.set_options(timeout=PATIENCE)


class Lab:
    def __init__(self, page, url, folder, home):
        self.page, self.url, self.folder, self.home = page, url, folder, home

    def run_notebook(self, name):
        """Open a notebook and run all its cells. Gives the first of our widgets."""
        self.notebook = self.folder / name
        self.page.goto(f"{self.url}/lab/tree/{name}?reset&token={TOKEN}")
        expect(self.page.get_by_text(re.compile(r"\| Idle")).first).to_be_visible()
        self._choose("Run", "Run All Cells")
        return self._widget()

    def _widget(self):
        widget = self.page.locator(".wb:has(> .wb-link)").first
        expect(widget).to_be_visible()
        return widget

    def run_code(self, name, code):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(notebook, self.folder / name)
        return self.run_notebook(name)

    def reload(self):
        """The notebook is saved first, since JupyterLab itself forgets an unsaved cell's output."""
        with self.page.expect_response(lambda sent: sent.request.method == "PUT" and "/api/contents/" in sent.url):
            self.page.keyboard.press("Control+s")
        self.page.reload()
        expect(self.page.locator(".wb-link").first).to_be_attached()

    def restart_kernel(self):
        self._choose("Kernel", "Restart Kernel…")
        self.page.get_by_role("button", name="Confirm Kernel Restart").click()

    def _choose(self, menu, item):
        self.page.get_by_role("menuitem", name=menu, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def use_theme(self, scheme):
        self.page.emulate_media(color_scheme=scheme)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-light", str(scheme == "light").lower())
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def screenshot(self, widget, name):
        """Saves the widget in both themes, when SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            for scheme in ("dark", "light"):
                self.use_theme(scheme)
                widget.screenshot(path=Path(folder) / f"{name}-{scheme}.png")


class OpenLab(Lab):
    """One page, notebook and kernel for a module's tests. Each runs its code in the same cell, in place of the last."""

    notebook = None

    def run_code(self, name, code):
        code = f"{code}\n# {name}"  # a screen takes over the work of one that was made by the same code
        if self.notebook is None:
            return super().run_code(f"open-{name}", code)
        self.page.set_viewport_size(VIEWPORT)
        expect(self.page.get_by_text(re.compile(r"\| Idle")).first).to_be_visible()
        self.page.locator(".wb").evaluate_all("widgets => widgets.forEach((each) => (each.dataset.earlier = ''))")
        cell = self.page.locator(".jp-CodeCell .cm-content").first
        cell.press("Control+a")
        self.page.keyboard.insert_text(code)
        cell.press("Control+Enter")
        expect(self.page.locator(".wb[data-earlier]")).to_have_count(0)
        return self._widget()


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("lab")) as served:
        yield served


@contextmanager
def serving(root, command=(sys.executable, "-m", "workbench")):
    """Gives the address, the notebooks' folder and the workbench's home."""
    for plugin, settings in QUIET_SETTINGS.items():
        path = root / "settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    (root / "config").mkdir()
    (root / "config/jupyter_server_config.json").write_text(json.dumps({"LabApp": {"extension_manager": "readonly"}}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("WORKBENCH_", "OPENAI_"))}
    environment |= {
        "WORKBENCH_HOME": str(root / "home"),
        "HF_HOME": str(root / "no-models"),
        "HF_HUB_OFFLINE": "1",  # what a browser test needs is recorded, or comes from a server of its own
        "JUPYTER_TOKEN": TOKEN,
        "JUPYTER_CONFIG_DIR": str(root / "config"),
        "JUPYTER_DATA_DIR": str(root / "data"),
        "IPYTHONDIR": str(root / "ipython"),
        "JUPYTERLAB_SETTINGS_DIR": str(root / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(root / "workspaces"),
    }
    command = [*command, "lab", root / "notebooks", "--port", str(port), "--no-browser"]
    url = f"http://127.0.0.1:{port}"
    with (root / "lab.log").open("w") as log, subprocess.Popen(command, env=environment, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while not _answers(f"{url}/api"):
                assert server.poll() is None and time.monotonic() < deadline, (root / "lab.log").read_text()
                time.sleep(0.3)
            yield url, root / "notebooks", root / "home"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not chromium:
        pytest.skip("needs Chromium on PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield launched.new_context(viewport=VIEWPORT)
        launched.close()


@pytest.fixture
def lab(browser, lab_server):
    """A page of its own, for a test that opens notebooks."""
    with _opened(Lab, browser, lab_server) as opened, _checked(opened):
        yield opened


@pytest.fixture(scope="module")
def module_lab(browser, lab_server):
    with _opened(OpenLab, browser, lab_server) as opened:
        yield opened


@pytest.fixture
def open_lab(module_lab):
    """Quicker than `lab`, for a test that runs one cell and leaves the kernel fit for the next."""
    with _checked(module_lab):
        yield module_lab


@contextmanager
def _opened(kind, browser, served):
    page, address, headers = browser.new_page(), f"{served[0]}/api/sessions", {"Authorization": f"token {TOKEN}"}
    page.set_default_timeout(PATIENCE)

    def sessions():
        return {session["id"] for session in browser.request.get(address, headers=headers).json()}

    others = sessions()
    yield kind(page, *served)
    page.close()
    for session in sessions() - others:
        browser.request.delete(f"{address}/{session}", headers=headers)


@contextmanager
def _checked(opened):
    errors = []

    def keep(error):
        errors.append(error.stack)

    opened.page.on("pageerror", keep)
    yield
    opened.page.remove_listener("pageerror", keep)
    if folder := os.environ.get("SCREENSHOTS"):
        opened.page.screenshot(path=Path(folder) / "last.png")
    assert [stack for stack in errors if "blob:" in stack] == [], "an error in our own scripts"


def _answers(url):
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False
