"""What sinks cost the loop, and how long a report takes: `python -m benchmarks.sinks [PART]`.

`load` runs a garage of 54 chargers at 10 Hz, first bare and then with everything switched on.
`report [RECORDING]` times the report on a month of it, which it records first if need be.
"""

import http.client
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.processes import COMMAND, Mosquitto, Running, eventually

CLIENTS = 20
PAGE = ["/", "/page.css", "/dashboard.css", "/page.js", "/client.js", "/parts.js", "/dashboard.js"]
SITE = """
site = { name = "Benchmark", period = "100ms" }
controller.use = "fair-share"
advisors.planner.use = "garage-planner"

[plant]
use = "garage"
line_to_neutral_v = 120
unmet_penalty_per_kwh = 0.4
price = [{ starting = { "08:00" = 0.10, "12:00" = 0.27, "18:00" = 0.06 } }]
circuits.main.transformer_kva = 150

[plant.chargers]
""" + "".join(
    f'bay-{n} = {{ circuit = "main", lines = "L{n % 3 + 1}-L{(n + 1) % 3 + 1}", '
    "max_current_a = 32, fallback_a = 0 }\n"
    for n in range(54)
)


def run(folder, *options):
    Path(folder, "site.toml").write_text(SITE)
    full = "--set", "simulator.parked=54"
    return Running(folder, "run", "site.toml", "--json", *full, *options)


def summary_of(running):
    assert running.process.wait() == 0, running.log
    return json.loads(running.output)


def visit(running, server, first, paths_at, waits_s):
    """Fetch `first`, and then `paths_at(second)` until the loop ends. Note each one's wait."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, 30)) as link:

        def fetch(path):
            began = time.perf_counter()
            link.request("GET", path, headers={"Accept-Encoding": "gzip"})
            response = link.getresponse()
            content = response.read()
            assert response.status == 200, (path, content)
            return time.perf_counter() - began

        try:
            for path in first:
                fetch(path)
            for second in count():
                waits_s += map(fetch, paths_at(second))
                time.sleep(1)
        except (OSError, http.client.HTTPException):
            running.process.wait(20)  # only the loop's end may cut a client off


def as_the_page_does(second):
    return ["/api/state"] if second % 2 else ["/api/state", "/api/events", "/api/history"]


def under_load(folder, seconds, mosquitto):
    """Return the loop's summary, the clients' waits, the scrapes' and the count of messages."""
    waits_s, scrapes, heard = [], [], []
    subscriber = Client(CallbackAPIVersion.VERSION2)
    subscriber.on_message = lambda *_: heard.append(None)
    with Mosquitto(mosquitto, folder) as broker:
        subscriber.connect("127.0.0.1", broker.port)
        subscriber.subscribe("#")
        subscriber.loop_start()
        mqtt = f'mqtt = {{ port = {broker.port}, every = "1s" }}'
        sinks = f"sinks = {{ dashboard.port = 0, metrics.port = 0, {mqtt} }}"
        with ThreadPoolExecutor(CLIENTS + 1) as pool, run(folder, "--set", sinks) as running:
            dashboard, metrics = running.server("dashboard"), running.server("metrics")
            dashboard.state()
            page = [*PAGE, "/plotly.js", "/api/site"]
            visits = [
                pool.submit(visit, running, dashboard, page, as_the_page_does, waits_s)
                for _ in range(CLIENTS)
            ]
            visits.append(pool.submit(visit, running, metrics, [], lambda _: ["/metrics"], scrapes))
            eventually(lambda: waits_s and scrapes and heard)
            time.sleep(seconds)
            running.process.terminate()
            summary = summary_of(running)
            for each in visits:
                each.result()
        subscriber.disconnect()
        subscriber.loop_stop()
    return summary, waits_s, scrapes, len(heard)


def load():
    with tempfile.TemporaryDirectory() as folder:
        with run(folder, "--for", "20s", "--record", "none") as running:
            bare = summary_of(running)
        mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        loaded, waits_s, scrapes, messages = under_load(folder, 60, mosquitto)
    for label, summary in ("Bare", bare), (f"Recording, metrics, MQTT, {CLIENTS} clients", loaded):
        timing = ", ".join(f"{k} {v / 1000:.2f} ms" for k, v in summary["timing_us"].items())
        print(f"{label}: {summary['overruns']} overruns (target 0) in {summary['ticks']} ticks")
        print(f"  {timing}; late advice {summary['advice']['late']}")
    median, p99 = np.percentile(waits_s, [50, 99]) * 1000
    print(f"  {len(waits_s)} requests, answered in {median:.1f} ms (p99 {p99:.0f} ms)")
    print(f"  {len(scrapes)} scrapes, {messages} MQTT messages, ticks missed {loaded['dropped']}")
    return loaded["overruns"] == 0


def report(kept=None):
    """A report reads one digest a minute, so no shorter period makes a month's slower."""
    with tempfile.TemporaryDirectory() as folder:
        recording, page = Path(kept or f"{folder}/month.sqlite"), Path(folder, "month.html")
        if not recording.exists():
            Path(folder, "site.toml").write_text(SITE)
            month = ["--for", "31d", "--set", "site.period=1min", "--record", recording]
            subprocess.run([COMMAND, "sim", folder, *month], check=True, stdout=subprocess.DEVNULL)
        times_s = []
        for _ in range(3):
            began = time.perf_counter()
            subprocess.run([COMMAND, "report", recording, "-o", page], check=True)
            times_s.append(time.perf_counter() - began)
        sizes = f"{recording.stat().st_size / 1e6:.0f} MB to {page.stat().st_size / 1e6:.1f} MB"
    print(f"A month's report: {min(times_s):.2f} to {max(times_s):.2f} s (target 5 s), {sizes}")
    return max(times_s) < 5


if __name__ == "__main__":
    parts = {"load": load, "report": report}
    met = [parts[sys.argv[1]](*sys.argv[2:])] if sys.argv[1:] else [load(), report()]
    sys.exit(not all(met))
