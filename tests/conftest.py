"""Fixtures for all tests, and the rule that a skip fails in CI."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import Phase, settings

import steadyhand

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
settings.register_profile("fuzz", max_examples=3000, derandomize=False)
settings.register_profile("mutants", max_examples=25, phases=[Phase.explicit, Phase.generate])

COMMAND = str(Path(sys.executable).with_name("steadyhand"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _shared_state_directory(tmp_path_factory):
    """Keeps fixtures that outlast a test out of the user's own state directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STATE_DIRECTORY", raising=False)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def _own_state_directory(tmp_path_factory, monkeypatch):
    """`run` records by default, and would carry on from another test's run."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(os.environ.get("STEADYHAND_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("set STEADYHAND_DATA to the folder of public data")
    return folder.resolve()


@pytest.fixture(scope="session")
def program():
    """Finds a system program, or skips."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def onnxruntime():
    """Imports it, or skips on a Python where the `test` extra leaves it out."""
    if sys.version_info < (3, 15):
        return import_module("onnxruntime")
    return pytest.importorskip("onnxruntime", reason="onnxruntime has no wheel for this Python yet")


@pytest.fixture
def command(tmp_path):
    """Runs the installed command in the test's own folder."""

    def run(*arguments, timeout=120):
        line = [COMMAND, *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=timeout)

    return run


@pytest.fixture
def template(tmp_path):
    """Writes a template's site file, and returns its path."""
    return lambda name: steadyhand.init(name, tmp_path / name)
