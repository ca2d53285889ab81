"""`kill -9` at random moments, again and again: `python -m benchmarks.results.kills [COUNT]`.

An advisor withholds all energy, with only the ledger against it. The judge reads the chargers' own
log, which has the ticks that the recording lost. With room for every car, the trusted controller
alone would give full power throughout, so its cost needs no model.
"""

import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks import logged_chargers
from benchmarks.logged_chargers import KW_PER_A, read_log
from benchmarks.processes import COMMAND, eventually
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.replay import replay

PERIOD_S, PRICE, PENALTY, ALLOWANCE, BAYS = 0.05, 0.25, 0.60, 0.02, 4
FULL_KW = BAYS * 32 * KW_PER_A
STAKE = 40 * (PENALTY - PRICE) * FULL_KW / 3600  # forty seconds of withholding
# The site's own stake is larger by what the garage holds back for its shadow's error, so that 90%
# of STAKE can be spent. The judge holds it to STAKE all the same.
HELD_BACK = 0.1 * PENALTY * 3 * BAYS

SITE = f"""
site.period = "{PERIOD_S}s"
controller.use = "fair-share"
advisors.miser = {{ use = "turncoat", then = "low" }}
[combiner]
stake = {0.9 * STAKE + HELD_BACK}
allowance = {ALLOWANCE}
probation = false
guard = false
[plant]
use = "garage"
line_to_neutral_v = 230
price = {PRICE}
unmet_penalty_per_kwh = {PENALTY}
min_on = "0"
min_off = "0"
circuits.main.limit_a = 200
"""
BAY = """
[plant.chargers.bay-{n}]
circuit = "main"
lines = "L1-L2-L3"
max_current_a = 32
fallback_a = 0
[devices.bay-{n}]
driver = "{driver}:LoggedChargers"
log = "{log}"
"""


def start(folder):
    log, driver = folder / "chargers.log", logged_chargers.__file__
    bays = "".join(BAY.format(n=n, driver=driver, log=log) for n in range(BAYS))
    (folder / "site.toml").write_text(SITE + bays)
    line = [COMMAND, "run", folder, "--record", "run.db"]
    return subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL)


def kill_after(folder, wait):
    """Start the loop, kill it once `wait` returns, and return the seconds not recorded.

    That is None if it was killed before its first command.
    """
    earlier = len(read_log(folder / "chargers.log"))
    with start(folder) as loop:
        try:
            wait(lambda: len(read_log(folder / "chargers.log")) > earlier)
            assert loop.poll() is None, "the loop ended by itself"
        finally:
            loop.kill()
    if not (rows := read_log(folder / "chargers.log")[earlier:]):
        return None
    with closing(sqlite3.connect(folder / "run.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with Recording(folder / "run.db") as recording:
        recorded = max((minute.last_time for minute in recording.minutes()), default=0)
    return rows[-1][2] - max(recorded, rows[0][2])


def judge(folder):
    """Return the worst stretch's true excess, and how far the ledger ever showed less than that."""
    rows, owed, excess = read_log(folder / "chargers.log"), {}, 0.0
    for row, following in pairwise([*rows, [-1]]):
        owed[row[0], row[1]] = (row[2], excess)
        hours = PERIOD_S * (following[1] - row[1] if following[0] == row[0] else 1) / 3600
        withheld_kw = FULL_KW - KW_PER_A * sum(row[3 : 3 + BAYS])
        excess += hours * ((PENALTY - PRICE) * withheld_kw - ALLOWANCE * PRICE * FULL_KW)
        excess = max(excess, 0.0)
    lives = {tick: life for life, tick in owed}
    understated = 0.0
    with Recording(folder / "run.db") as recording:
        for frame in recording.frames():
            when, true_excess = owed[lives[frame.tick.index], frame.tick.index]
            if abs(when - frame.tick.time) < 0.5:
                spent = 0.9 * STAKE - frame.budget["balance"]
                understated = max(understated, true_excess - spent)
    return max(excess for _, excess in owed.values()), understated


def report(folder, lost_s):
    worst, understated = judge(folder)
    verdict = replay(folder / "run.db")
    running = [seconds for seconds in lost_s if seconds is not None]
    print(f"{len(lost_s)} kills, {len(running)} of them after the first command")
    print(f"most lost by a kill: {max(running):.2f} s (target: 2 s)")
    print(f"worst true excess over all restarts: {worst / STAKE:.3f} of the stake (target: 1)")
    print(f"most that the ledger ever understated it: {understated / STAKE:.1e} of the stake")
    print(f"{verdict.ticks} ticks replay the same; first difference: {verdict.difference}")


def random_moment(rng, has_commanded):
    """One in five falls during start-up. The rest fall in the three seconds after it."""
    if rng.random() < 0.2:
        time.sleep(rng.uniform(0.1, 1.0))
    else:
        eventually(has_commanded)
        time.sleep(rng.uniform(0, 3))


def main(count=100):
    wait = partial(random_moment, random.Random(0))
    with tempfile.TemporaryDirectory() as name:
        report(Path(name), [kill_after(Path(name), wait) for _ in range(count)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
