"""The `linear` template runs at 1 kHz with the budget and a recording, for 10 s under each advisor.
The peers and the empty loop run as long, at the same priority, beside a process that burns a core.
Besides one round trip to the advisor, a tick steps the simulator, the shadow and probation's trial,
and the advisor answers for two trajectories.
"""

import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from loop_rate_limiters import RateLimiter

import steadyhand
from benchmarks import timing_advisors
from benchmarks.figures import Figure, skipped
from steadyhand.runtime.realtime import Realtime, RealtimeSettings
from steadyhand.runtime.timing import run_empty

PERIOD_S = 0.001


def run_site(folder, advisor, seconds, realtime):
    path = steadyhand.init("linear", Path(folder, advisor))
    advisors = [f"{timing_advisors.__file__}:{advisor}"]
    site = steadyhand.load(path, {"realtime": realtime}, advisors=advisors)
    return site.run(f"{seconds}s", record=path.with_name("run.sqlite"))


@contextmanager
def burning_a_core():
    """The load that the site's advisor makes, for the peers."""
    burner = subprocess.Popen([sys.executable, "-c", "import os\nos.nice(10)\nwhile True: pass"])
    try:
        yield
    finally:
        burner.kill()
        burner.wait()


def cyclictest_p99_us(folder, seconds, priority):
    report = Path(folder, "cyclictest.json")
    policy = ["-p", str(priority)] if priority else ["--policy=other"]
    line = ["cyclictest", "-q", "-i", "1000", "-l", str(round(seconds / PERIOD_S)), "-h", "20000"]
    subprocess.run([*line, *policy, f"--json={report}"], check=True, capture_output=True)
    counts = json.loads(report.read_text())["thread"]["0"]["histogram"]
    return np.percentile(np.repeat([int(us) for us in counts], list(counts.values())), 99)


def rate_limiter_p99_us(seconds):
    limiter, lateness = RateLimiter(1 / PERIOD_S, warn=False), []
    for _ in range(round(seconds / PERIOD_S)):
        due = limiter.next_tick
        limiter.sleep()
        lateness.append(time.perf_counter() - due)
    return np.percentile(lateness, 99) * 1e6


def echo(pipe):
    while message := pipe.recv():
        pipe.send(message)


def pipe_round_trips_us(settings):
    """Return the median back to back, and once a period as a loop would use it."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.Process(target=echo, args=(theirs,))
    child.start()
    medians = []
    with Realtime(settings, PERIOD_S):
        for pause_s in (0, PERIOD_S):
            trips = []
            for _ in range(2000):
                began = time.perf_counter()
                ours.send((0.0, 0.0))
                ours.recv()
                trips.append(time.perf_counter() - began)
                if pause_s:
                    time.sleep(pause_s)
            medians.append(np.median(trips) * 1e6)
    ours.send(None)
    child.join()
    return medians


def measure(quick):
    seconds, realtime = 1 if quick else 10, {"priority": 50}
    settings = RealtimeSettings(**realtime)
    with tempfile.TemporaryDirectory() as folder:
        burnt = run_site(folder, "Burner", seconds, realtime)
        granted = burnt["realtime"]["priority"]
        with burning_a_core():
            cyclictest = cyclictest_p99_us(folder, seconds, granted)
            with Realtime(settings, PERIOD_S) as state:
                empty = run_empty(state, PERIOD_S, seconds)
                limiter = rate_limiter_p99_us(seconds)
        prompt = run_site(folder, "Prompt", seconds, realtime)
    trip, paced_trip = pipe_round_trips_us(settings)

    late, tick = burnt["timing_us"]["lateness_p99"], prompt["timing_us"]["tick_p50"]
    yield Figure("FIFO priority granted", granted or 0)
    yield skipped("1 kHz, an advisor burning a core", burnt, empty)
    for peer in ("cyclictest", cyclictest), ("loop-rate-limiters", limiter):
        yield Figure("Its lateness, 99th percentile", late, "µs", peer, late / peer[1], at_most=0.5)
    yield skipped("1 kHz, a prompt advisor", prompt, empty)
    yield Figure("Its advice followed", 100 * prompt["advice"]["followed"] / prompt["ticks"], "%")
    what = "Its median tick"
    yield Figure(what, tick, "µs", ("a `Pipe` round trip", trip), tick / trip, at_most=3)
    yield Figure(what, tick, "µs", ("one made once a period", paced_trip), tick / paced_trip)
