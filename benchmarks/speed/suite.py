"""`make test` in a fresh clone of the last commit, with no public data. Installing is not timed."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.figures import Figure, timed


def measure(quick):
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[2], "clone"], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "STEADYHAND_DATA"}
    if quick:
        environment["PYTEST_ADDOPTS"] = "tests/test_docs.py"
    make = ["make", "-s", "-C", "clone", f"PYTHON={sys.executable}", "VENV=.venv"]
    subprocess.run([*make, ".venv/.test"], check=True)
    seconds = timed(subprocess.run, [*make, "test"], check=True, env=environment)
    yield Figure("`make test`", seconds, "s", at_most=300)
