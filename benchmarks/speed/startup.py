"""Commands that should answer at once, from launch to exit on the wall clock. Each time is the
median of three, and `init` and `check` give their slowest template. `probe` reads emulated chargers
over loopback.
"""

import statistics
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.processes import Running
from benchmarks.speed.recording import write_garage
from benchmarks.usage import of_command
from steadyhand.runtime import registry


def measure(quick):
    def seconds(*line, **options):
        runs = range(1 if quick else 3)
        return statistics.median(of_command(*line, **options).wall_s for _ in runs)

    templates = registry.names("template")[: 1 if quick else None]
    written = max(of_command("init", name, name).wall_s for name in templates)
    yield Figure("`--help`", seconds("--help"), "s", at_most=0.3)
    yield Figure("`init`", written, "s")
    slowest, name = max((seconds("check", name), name) for name in templates)
    yield Figure(f"`check`, on `{name}`", slowest, "s", at_most=1)
    yield Figure("`plugins`, which imports each one", seconds("plugins"), "s")
    site = write_garage(Path.cwd(), devices=True)
    with Running(Path.cwd(), "serve", site):
        time.sleep(3)
        yield Figure("`probe` of 54 chargers", seconds("probe", site, fine=(0, 1)), "s")
