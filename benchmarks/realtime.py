"""The `linear` template at 1 kHz, with the budget and a recording, beside other ways to keep time.

python -m benchmarks.realtime [SECONDS FOR EACH RUN] [FIFO PRIORITY, or 0]

It needs `cyclictest` (Debian's rt-tests) and the `bench` extra.
"""

import json
import logging
import multiprocessing
import os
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
from steadyhand.runtime.realtime import Realtime, RealtimeSettings
from steadyhand.runtime.timing import overrun_share, run_empty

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


def main(seconds=10.0, priority=50):
    realtime = {"priority": int(priority)} if priority else {}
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
    print(f"{os.cpu_count()} cores, FIFO {f'granted at {granted}' if granted else 'not in use'}")
    print("With an advisor that burns a core:")
    print(
        f"  overruns {overrun_share(burnt):.3%}, empty loop {overrun_share(empty):.3%} "
        "(target: under 0.1% more)"
    )
    print(
        f"  99th-percentile lateness {late:.1f} us, cyclictest {cyclictest:.0f} us, "
        f"loop-rate-limiters {limiter:.0f} us (target: half of each)"
    )
    print("With a prompt advisor:")
    print(
        f"  overruns {overrun_share(prompt):.3%}; advice followed in "
        f"{prompt['advice']['followed'] / prompt['ticks']:.1%} of ticks"
    )
    print(
        f"  median tick {tick:.0f} us: {tick / trip:.1f} times a Pipe round trip of {trip:.0f} us "
        f"(target 3), and {tick / paced_trip:.1f} times one made once a period, {paced_trip:.0f} us"
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(*map(float, sys.argv[1:]))
