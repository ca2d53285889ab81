"""`steadyhand demo`, from launch to exit, as `make demo` runs it once it has installed."""

import subprocess

from benchmarks.figures import Figure, timed
from benchmarks.processes import COMMAND


def measure(quick):
    seconds = timed(subprocess.run, [COMMAND, "demo"], check=True, capture_output=True)
    yield Figure("The demo", seconds, "s", at_most=60)
