"""Sites of ten times the usual size, made up from a seed that nothing was tuned to. The garage has
540 chargers on 20 panels behind one transformer, beside 54 on two. Its ticks are those of five
simulated days under `fair-share`, with the simulator's own work. Its plan is a median, with a car
at every charger and one new each time. The battery has ten years of prices in quarter hours, beside
one. A command's processor time is summed over its processes, and its memory is the largest's peak.
"""

import statistics
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import steadyhand
from benchmarks.figures import Figure, timed
from benchmarks.speed.garage import full_garage
from benchmarks.usage import growth, of_command
from steadyhand.plugins.advisors.garage_planner.planner import GaragePlanner

PANEL = 27
GARAGE = """
site = {{ period = "5min", seed = 77, timezone = "America/Denver" }}
controller.use = "fair-share"
advisors.planner.use = "garage-planner"
[plant]
use = "garage"
line_to_neutral_v = 120
unmet_penalty_per_kwh = 0.45
price = [{{ starting = {{ "07:00" = 0.12, "13:00" = 0.31, "19:00" = 0.14, "22:00" = 0.07 }} }}]
circuits.main.transformer_kva = {kva}
"""


def write_garage(count):
    rng, text = np.random.default_rng(77), GARAGE.format(kva=1.5 * count)
    for panel in range(count // PANEL):
        text += f'circuits.p{panel} = {{ parent = "main", limit_a = {rng.integers(110, 200)} }}\n'
    for n in range(count):
        lines, most_a = rng.choice(["L1-L2", "L2-L3", "L3-L1"]), rng.choice([16, 32, 40])
        text += (
            f'chargers.b{n} = {{ circuit = "p{n // PANEL}", lines = "{lines}", '
            f"max_current_a = {most_a}, fallback_a = 0 }}\n"
        )
    (path := Path(f"garage-{count}.toml")).write_text(text)
    return path


def ticks_ms(path, count):
    with steadyhand.load(path, advisors=[]).open() as session:
        return [1000 * timed(session.step) for _ in range(count)]


def plans_ms(path, count):
    site = steadyhand.load(path)
    planner = GaragePlanner(site.plant, GaragePlanner.Settings())
    scenes, pilots, times_ms = full_garage(site, count + 1), None, []
    for _ in range(count):
        seen = scenes.send(pilots)
        times_ms.append(1000 * timed(planner.propose, seen))
        pilots = planner.propose(seen)
    return times_ms


def garage(quick):
    paths = write_garage(54), write_garage(540)
    usual, ours = (ticks_ms(path, 20 if quick else 5 * 288) for path in paths)
    for what, share in ("A tick of 540 chargers, median", 50), ("Its 99th percentile", 99):
        beside = "54 chargers", np.percentile(usual, share)
        yield Figure(what, np.percentile(ours, share), "ms", beside, at_most=10)
    usual, ours = (plans_ms(path, 2 if quick else 20) for path in paths)
    for what, pick in ("Their plan", statistics.median), ("Their slowest plan, from cold", max):
        yield Figure(what, pick(ours), "ms", ("54 chargers", pick(usual)), at_most=1000)
    day, hour = ("20min", "10min") if quick else ("1d", "1h")
    for what, line in {
        "`check` of 540 chargers": "check {site}",
        "`sim` of them for a day, recorded": f"sim {{site}} --for {day} --record {{site}}.db",
        "`replay` of that": "replay {site}.db",
        "`report` of that": "report {site}.db",
        "`export` of that": "export {site}.db {site}.csv",
        "`sim --wire` of them for an hour": f"sim {{site}} --wire --for {hour}",
    }.items():
        yield from growth(what, *(of_command(*line.format(site=path).split()) for path in paths))


def write_battery(days):
    """Prices have a daily swing, a drift from week to week, and spikes."""
    rng, quarters = np.random.default_rng(77), np.arange(96 * days)
    drift = np.interp(quarters, quarters[::672], rng.lognormal(0, 0.3, quarters[::672].size))
    prices = drift * (80 + 50 * np.sin(quarters * np.pi / 24)) + 8 * rng.standard_t(3, drift.size)
    start, path = datetime(2015, 1, 1, tzinfo=UTC), steadyhand.init("battery", f"battery-{days}")
    rows = (
        f"{start + timedelta(minutes=15 * n):%FT%TZ},{price:.2f}\n"
        for n, price in enumerate(prices)
    )
    path.with_name("prices.csv").write_text("start_utc,eur_per_mwh\n" + "".join(rows))
    return path, "--set", 'plant.price="prices.csv"'


def battery(quick):
    sites = {days: write_battery(days) for days in ((3, 30) if quick else (365, 3650))}
    checks = (of_command("check", *site) for site in sites.values())
    yield from growth("`check` with ten years of prices", *checks)
    weeks = (of_command("sim", *site, "--for", "2d" if quick else "7d") for site in sites.values())
    yield from growth("`sim` of one week of them", *weeks)
    wholes = (
        of_command("sim", *site, "--for", f"{days}d", "--advisor", "none")
        for days, site in sites.items()
    )
    yield from growth("`sim` of them all, with no advisor", *wholes)


def measure(quick):
    yield from garage(quick)
    yield from battery(quick)
