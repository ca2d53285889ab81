import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.processes import PATIENCE_S, Running
from tests.hostile_names import write_site

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A garage in real time, with the dashboard and metrics."""
    folder = tmp_path_factory.mktemp("running")
    site = write_site(folder, "[sinks]\ndashboard.port = 0\nmetrics.port = 0")
    with Running(folder, "run", site, "--dashboard") as started:
        yield started


@pytest.fixture
def dashboard(running):
    server = running.server("dashboard")
    server.state()
    server.change("DELETE", "/api/hold")
    server.state(lambda state: state["mode"] == "advised")
    return server


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A tab on which no script may fail, and none that was injected may run."""
    tab, errors = browser.new_page(), []
    tab.set_default_timeout(PATIENCE_S * 1000)
    tab.on("pageerror", lambda error: errors.append(error))
    tab.requested = []
    tab.on("request", lambda request: tab.requested.append(request.url))
    yield tab
    assert not errors
    assert tab.evaluate("window.hacked") is None
    assert tab.locator("body img").count() == 0
    tab.close()


@pytest.fixture(scope="session")
def mosquitto():
    found = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip("mosquitto is not installed")
