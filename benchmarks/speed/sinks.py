"""A simulated garage with the planner and 54 chargers, each with a car, runs at 10 Hz: bare for
10 s, and then for 40 s with a recording, metrics and MQTT every second, and 20 dashboard clients.
The broker and the clients share its cores. Each client loads the page and then polls as the page
does; it is no browser. The report is on 31 days of that garage at a tick a minute, and the slowest
of three. It reads one digest a minute, so a shorter period gives it no more to read.
"""

import http.client
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.figures import Figure, timed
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


def load(folder, quick):
    with run(folder, "--for", "1s" if quick else "10s", "--record", "none") as running:
        bare = summary_of(running)
    mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    loaded, waits_s, _, _ = under_load(folder, 1 if quick else 40, mosquitto)
    yield Figure("Garage at 10 Hz with every sink: slots skipped", loaded["overruns"], at_most=0)
    yield Figure("Ticks that its sinks missed", sum(loaded["dropped"].values()), at_most=0)
    for what, key in (
        ("Its median tick", "tick_p50"),
        ("Its lateness, 99th percentile", "lateness_p99"),
    ):
        yield Figure(what, loaded["timing_us"][key], "µs", ("bare", bare["timing_us"][key]))
    yield Figure("A client's wait, 99th percentile", 1000 * np.percentile(waits_s, 99), "ms")


def report(folder, quick):
    recording, page = folder / "month.sqlite", folder / "month.html"
    month = ["--for", "2h" if quick else "31d", "--set", "site.period=1min", "--record", recording]
    subprocess.run([COMMAND, "sim", folder, *month], check=True, stdout=subprocess.DEVNULL)
    line = [COMMAND, "report", recording, "-o", page]
    seconds = max(timed(subprocess.run, line, check=True, capture_output=True) for _ in range(3))
    what = f"A month's report, from {recording.stat().st_size / 1e6:.0f} MB"
    yield Figure(what, seconds, "s", at_most=5)


def measure(quick):
    yield from load(Path.cwd(), quick)
    yield from report(Path.cwd(), quick)
