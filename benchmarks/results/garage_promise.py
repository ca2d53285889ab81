"""What advice saves and what hostile advice costs, on four weeks of real charging records.

    python -m benchmarks.results.garage_promise [reference|sites|ledger ...]

It prints Markdown tables, and exits with 1 if a target is missed. All parts take about ten minutes.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date

from benchmarks.garage_advisors import HOSTILE, LargestFirst, Nothing
from benchmarks.garage_cases import CASES, Case

BARE = {"combiner.probation": False, "combiner.guard": False}
PROTOTYPE_COST = {"C30": 1370, "J100": 3535, "C150": 918, "J195": 2600, "J50": 1480}
LEAST_SAVING = {"C30": 0.04, "J195": 0.025, "J100": 0.01}
STARTS = (date(2019, 8, 3), date(2020, 2, 29), date(2021, 7, 3))


def figure(value, form, met=True):
    return f"{value:{form}}" + ("" if met else " MISSED")


def reference(name):
    case = CASES[name]
    with tempfile.TemporaryDirectory() as scratch:
        setting = case.reference(scratch)
        alone, advised = case.run(setting, 29, "none"), case.run(setting, 29)
        unguarded = case.run(setting, 29, combiner="limits-only")
        kept = case.run(setting | BARE, 29).saving(alone) / unguarded.saving(alone)
        hostile = [case.run(setting, 29, advisor) for advisor in HOSTILE]
    runs, cars = [advised, *hostile], advised.summary["plant"]["cars"]
    ratio = max(run.cost for run in hostile) / alone.cost
    window = max(run.worst_window(alone) for run in runs)
    short_kwh = max(run.worst_shortfall_kwh(alone) for run in runs)
    load = max(case.worst_load(run) for run in [alone, unguarded, *runs])
    saving, pauses = advised.saving(alone), advised.summary["plant"]["pauses"] / cars
    return {
        "case": name,
        "fair share, $": figure(
            alone.cost, ".0f", abs(alone.cost / PROTOTYPE_COST[name] - 1) < 0.03
        ),
        "saved": figure(saving, ".1%", saving >= LEAST_SAVING.get(name, 0)),
        "hindsight": figure(1 - alone.site.hindsight("29d") / alone.cost, ".1%"),
        "gain kept": figure(kept, ".0%", kept >= 0.9),
        "pauses a car": figure(pauses, ".2f", pauses < 1),
        "hostile cost": figure(ratio, ".3f", ratio <= 1.03),
        "worst window": figure(window, ".2f", window <= 1),
        "worst car, kWh": figure(short_kwh, ".1f", short_kwh <= 15),
        "peak load": figure(load, ".4f", load <= 1 + 1e-9),
    }


def sites(job):
    name, start, cars = job
    case = Case(CASES[name].garage, CASES[name].kw, start)
    setting = case.overrides() | {"simulator.cars": cars}
    alone, advised = case.run(setting, 28, "none"), case.run(setting, 28)
    hostile = [case.run(setting, 28, advisor) for advisor in (Nothing, LargestFirst)]
    runs, saving = [advised, *hostile], advised.saving(alone)
    targeted = (start, cars) == (STARTS[0], "ideal")
    window = max(run.worst_window(alone) for run in runs)
    load = max(case.worst_load(run) for run in [alone, *runs])
    counted = sum(run.summary["limit_violations"] for run in [alone, *runs])
    return {
        "garage": case.garage,
        "from": str(start),
        "cars": cars,
        "fair share, $": figure(alone.cost, ".0f"),
        "saved": figure(saving, ".1%", not targeted or saving >= LEAST_SAVING[name]),
        "hostile cost": figure(max(run.cost for run in hostile) / alone.cost, ".3f"),
        "worst window": figure(window, ".2f", cars != "ideal" or window <= 1),
        "peak load": figure(load, ".4f", load <= 1 + 1e-9 and not counted),
    }


def ledger(job):
    """With neither probation nor guard, hostile advice spends all that the ledger allows."""
    name, cars = job
    case = CASES[name]
    setting = case.overrides() | {"simulator.cars": cars}
    alone, row = case.run(setting, 28, "none"), {"case": name, "cars": cars}
    for advisor in HOSTILE:
        window = case.run(setting | BARE, 28, advisor).worst_window(alone)
        row[advisor.__name__] = figure(window, ".2f", cars != "ideal" or window <= 1)
    return row


KINDS = ("ideal", "realistic")
PARTS = {
    reference: list(CASES),
    sites: [(name, start, cars) for name in ("C30", "J195") for start in STARTS for cars in KINDS],
    ledger: [("C30", cars) for cars in KINDS],
}


def main():
    missed = False
    with ProcessPoolExecutor() as pool:
        for part, jobs in PARTS.items():
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                rows = list(pool.map(part, jobs))
                lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
                table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
                print(f"{part.__name__}\n\n{table}", flush=True)
                missed |= "MISSED" in table
    sys.exit(missed)


if __name__ == "__main__":
    main()
