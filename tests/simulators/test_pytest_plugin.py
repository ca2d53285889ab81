"""The pytest plugin, on the guide's own examples and as a test engineer runs it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import steadyhand
from steadyhand.runtime.emulation import serve_devices
from tests.devices import free_port

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def bench(tmp_path):
    shutil.copytree(DOCS / "examples/testing", tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.fixture
def rig(bench):
    """The chargers are served from here, as if real. The loop emulates the meter itself."""
    text = (bench / "site.toml").read_text().replace("15031", str(free_port()))
    text = text.replace('15032"', f'{free_port()}", emulated = true, stale_after = "2s"')
    (bench / "rig.toml").write_text(text.replace("price =", 'settle = "1s"\nprice ='))
    site = steadyhand.load(bench / "rig.toml")
    simulator = site.make_simulator()
    with serve_devices(site, simulator, ["left", "right"]):
        yield simulator


def run_pytest(folder, *options):
    line = [sys.executable, "-m", "pytest", "-q", "-rs", *options]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=200).stdout


def test_on_the_simulator_a_test_of_faults_skips_with_the_reason(bench):
    output = run_pytest(bench)
    assert "2 passed, 1 skipped" in output
    assert "a fault of grid needs its emulation" in output


def test_over_the_wire_every_example_passes(bench):
    assert "3 passed" in run_pytest(bench, "--steadyhand-target=wire")


def test_on_a_rig_what_cannot_run_skips_and_teardown_leaves_the_devices_safe(bench, rig):
    (bench / "test_more.py").write_text(
        "import os, signal\n"
        "def test_real(run_site): run_site('site.toml').inject('silence', 'left')\n"
        "def test_limits(run_site): run_site('site.toml', {'plant.circuits.main.limit_a': 99})\n"
        "def test_cancelled(run_site):\n"
        "    run = run_site('site.toml')\n"
        "    run.until(lambda tick: min(tick.readings['pilot_a']) > 6, within='30s')\n"
        "    os.kill(os.getpid(), signal.SIGTERM)\n"
        "    run.advance('30s')\n"
    )
    output = run_pytest(bench, "--steadyhand-target=rig.toml")
    assert "2 passed, 3 skipped" in output
    for reason in ("a rig has none", "left is real on this rig", "only the rig's own file may"):
        assert reason in output
    assert "KeyboardInterrupt" in output
    assert rig.cars.pilot_a.tolist() == [6, 6]


def test_the_guide_shows_the_examples_as_they_are():
    examples = (DOCS / "examples/testing/test_bench.py").read_text()
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "testing.md").read_text(), re.S)
    assert blocks
    assert all(block in examples for block in blocks)
