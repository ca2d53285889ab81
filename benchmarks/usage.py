"""The processor time and peak memory of a command or a call, with all that it starts."""

import os
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass

from benchmarks.figures import Figure
from benchmarks.processes import COMMAND
from steadyhand import InputError

LINEAR = 11
"""The most that ten times the job may take: ten times as much, and a tenth more for noise."""

_BAD_INPUT = 2
# Linux starts a child's peak at its parent's size, so a small process launches the command.
_LAUNCHER = """
import os, sys
aside = [(os.POSIX_SPAWN_DUP2, 2, 1)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=aside)
_, status, used = os.wait4(pid, 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class RefusedError(Exception):
    """The command does not apply to that input, and said so."""


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    """Summed over its processes."""
    peak_mb: float
    """Of the largest of them."""


def of_command(*arguments, fine=(0,)):
    began = time.perf_counter()
    line = [sys.executable, "-SIc", _LAUNCHER, COMMAND, *map(str, arguments)]
    ran = subprocess.run(line, capture_output=True, text=True, check=True)
    status, cpu_s, peak_kib = map(float, ran.stdout.split())
    return _usage(began, 0 if status in fine else status, cpu_s, peak_kib, ran.stderr)


def of_call(function, *arguments, **keywords):
    """Make the call in a fork of this process, whose imports are done and whose size counts."""
    with tempfile.TemporaryFile("w+") as complaints:
        began = time.perf_counter()
        if not (pid := os.fork()):
            status = 1
            try:
                function(*arguments, **keywords)
                status = 0
            except Exception as error:
                status = _BAD_INPUT if isinstance(error, InputError) else 1
                print(traceback.format_exc(), file=complaints, flush=True)
            finally:
                os._exit(status)
        _, status, used = os.wait4(pid, 0)
        complaints.seek(0)
        status, cpu_s = os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime
        return _usage(began, status, cpu_s, used.ru_maxrss, complaints.read())


def _usage(began, status, cpu_s, peak_kib, said):
    if status:
        raise (RefusedError if status == _BAD_INPUT else RuntimeError)(said[-2000:])
    return Usage(time.perf_counter() - began, cpu_s, peak_kib * 1024 / 1e6)


def growth(what, usual, tenfold):
    """Yield the figures of a job ten times the usual size, beside the usual one's."""
    for large, small, unit in (
        (tenfold.cpu_s, usual.cpu_s, "CPU s"),
        (tenfold.peak_mb, usual.peak_mb, "MB"),
    ):
        yield Figure(what, large, unit, ("a tenth of it", small), large / small, at_most=LINEAR)
        what = "Its memory"
