"""The whole ventilator loop at 100 Hz over a pty, recorded, against `steadyhand serve`.

python -m benchmarks.rig [DURATION] [FIFO PRIORITY, or 0]

An empty loop runs alongside at the same priority, so both meet the same stalls of the machine.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import steadyhand
from steadyhand.runtime.realtime import Realtime, RealtimeSettings
from steadyhand.runtime.settings import parse_duration
from steadyhand.runtime.timing import overrun_share, run_empty

COMMAND = Path(sys.executable).with_name("steadyhand")
DEVICE = 'devices.rig = { driver = "framed", port = "rig.tty", baud = 921_600 }'


def start(*arguments):
    return subprocess.Popen([COMMAND, *arguments, "--json"], stdout=subprocess.PIPE, text=True)


def main(duration="10min", priority="50"):
    settings = RealtimeSettings(priority=int(priority) or None)
    options = ["--set", DEVICE, *["--set", f"realtime.priority={priority}"] * (priority != "0")]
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

    granted, timing, rig = run["realtime"]["priority"], run["timing_us"], truth["plant"]
    print(f"{duration} at 100 Hz, FIFO {f'granted at {granted}' if granted else 'not in use'}")
    print(
        f"  overruns {run['overruns']} in {run['ticks'] + run['overruns']} slots, "
        f"{overrun_share(run):.3%}; empty loop {overrun_share(empty):.3%} (target: under 0.1% more)"
    )
    print(
        f"  tick {timing['tick_p50']:.0f} us at the median, {timing['tick_p99']:.0f} us at the "
        f"99th percentile; advice late {run['advice']['late']} times"
    )
    print(
        f"  the rig's own count: {rig['breaths']} breaths, mean error "
        f"{rig['mean_error_cmh2o']:.2f} cmH2O, peak {rig['peak_cmh2o']:.1f}, "
        f"{truth['limit_violations']} violations"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
