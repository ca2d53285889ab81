"""Run the speed benchmarks, each in a process of its own, and write their figures to the docs."""

import argparse
import ast
import importlib
import json
import logging
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from datetime import date
from pathlib import Path

from benchmarks import page
from benchmarks.speed import LONG
from steadyhand.runtime.advisors.process import ONE_THREAD

FOLDER = Path(__file__).with_name("speed")
PATIENCE_S = 1800


def methods():
    """Return each benchmark's docstring. None is imported, since its peer may be missing."""
    files = sorted(FOLDER.glob("[!_]*.py"))
    return {file.stem: ast.get_docstring(ast.parse(file.read_text())) for file in files}


def machine():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, processor = len(os.sched_getaffinity(0)), named[1] if named else platform.machine()
    return f"{cores} cores of {processor}, Python {platform.python_version()}"


def run(name, quick):
    """Return a benchmark's result, or None if it fails. Nothing that it started outlives it."""
    load, began = os.getloadavg()[0], time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        rows = Path(scratch, "rows.json")
        line = [sys.executable, "-m", "benchmarks", name, "--rows", rows, *["--quick"] * quick]
        process = subprocess.Popen(line, cwd=FOLDER.parent.parent, process_group=0)
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE_S)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        seconds = time.monotonic() - began
        print(f"  {'failed after' if process.wait() else 'took'} {seconds:.0f} s", flush=True)
        if process.returncode:
            return None
        conditions = f"on {date.today()} in {seconds:.0f} s: {machine()}, load average {load:.1f}"
        return page.Result(json.loads(rows.read_text()), conditions)


def measure(name, quick, destination):
    """Run one benchmark in this process, working in the folder of `destination`."""
    logging.disable(logging.WARNING)
    benchmark, rows = importlib.import_module(f"benchmarks.speed.{name}"), []
    with chdir(destination.parent):
        for figure in benchmark.measure(quick):
            rows.append(figure.cells())
            print(" ", " | ".join(filter(None, rows[-1])), flush=True)
    destination.write_text(json.dumps(rows))


def main():
    known = methods()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--print", action="store_true", help="leave the page alone")
    parser.add_argument("--quick", action="store_true", help="as --print, with short runs")
    parser.add_argument("--rows", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no benchmark is named {unknown[0]}. There are: {', '.join(known)}.")
    if options.rows:
        return measure(options.names[0], options.quick, options.rows)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    os.environ.update(ONE_THREAD)  # as under the command, and for the peers too
    failed = []
    for name in options.names or [name for name in known if name not in LONG]:
        print(name, flush=True)
        if not (result := run(name, options.quick)):
            failed.append(name)
        elif not (options.print or options.quick):
            page.write(page.PAGE, page.read(page.PAGE) | {name: result}, known)
    return f"These failed, and keep their last figures: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
