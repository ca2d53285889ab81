"""The whole ventilator loop runs at 100 Hz for 30 s, with its advisor and a recording, over a pty
against `steadyhand serve`. An empty loop runs alongside at the same priority, so both meet the same
stalls of the machine. The error, the peak and the violations are the emulated rig's own count.
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import steadyhand
from benchmarks.figures import Figure, skipped
from benchmarks.processes import COMMAND
from steadyhand.runtime.realtime import Realtime, RealtimeSettings
from steadyhand.runtime.settings import parse_duration
from steadyhand.runtime.timing import run_empty

DEVICE = 'devices.rig = { driver = "framed", port = "rig.tty", baud = 921_600 }'


def start(*arguments):
    return subprocess.Popen([COMMAND, *arguments, "--json"], stdout=subprocess.PIPE, text=True)


def hold(duration):
    settings = RealtimeSettings(priority=50)
    options = ["--set", DEVICE, "--set", f"realtime.priority={settings.priority}"]
    with tempfile.TemporaryDirectory() as folder:
        path = steadyhand.init("ventilator", folder)
        server = start("serve", path, *options)
        try:
            while not Path(folder, "rig.tty").exists() and server.poll() is None:
                time.sleep(0.05)
            record = ["--record", Path(folder, "run.sqlite")]
            loop = start("run", path, *options, *record, "--for", duration)
            with Realtime(settings, 0.01) as realtime:
                empty = run_empty(realtime, 0.01, parse_duration(duration))
            run = json.loads(loop.communicate()[0])
        finally:
            server.terminate()
            truth = json.loads(server.communicate()[0])

    timing, rig = run["timing_us"], truth["plant"]
    yield Figure("FIFO priority granted", run["realtime"]["priority"] or 0)
    yield skipped(f"Ventilator at 100 Hz for {duration}", run, empty)
    yield Figure("Its median tick", timing["tick_p50"] / 1000, "ms")
    yield Figure("Its tick, 99th percentile", timing["tick_p99"] / 1000, "ms")
    yield Figure("Its mean error", rig["mean_error_cmh2o"], "cmH2O")
    yield Figure("Its peak", rig["peak_cmh2o"], "cmH2O")
    yield Figure("Its limit violations", truth["limit_violations"], at_most=0)


def measure(quick):
    return hold("8s" if quick else "30s")
