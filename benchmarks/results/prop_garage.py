"""PROP's own experiment: the JPL garage with solar, through the spring of 2020.

The trusted controller is MPC: the linear programme that is otherwise the garage's advisor. The
advisor is fitted Q, learnt on May to July 2019. Nothing was tuned on 2020. It needs the public data
at `STEADYHAND_DATA`, and the `train` extra.
"""

import argparse
import math
import tempfile
from datetime import date
from pathlib import Path

import steadyhand
from benchmarks.garage_cases import DATA, Case
from steadyhand.plugins.advisors.garage_planner import planner
from steadyhand.plugins.studies.train.training import train

JPL = Case("jpl", 195)
START, LOCKDOWN, END = date(2020, 2, 1), date(2020, 3, 16), date(2020, 6, 1)
# L: an ampere for five minutes at 208 V is worth at most the penalty, on each of 52 chargers.
LIPSCHITZ = 0.208 / 12 * 0.40 * math.sqrt(52)
GREY = {"use": "prop", "box": "grey", "sensitivity": 1 / LIPSCHITZ}
COMBINERS = {
    "MPC alone": None,
    "policy alone": {"use": "limits-only"},
    "prop, black-box 0.5": {"use": "prop"},
    "prop, grey-box": GREY,
    "prop, forgetting": GREY | {"forget_ticks": 288},
    "budget": {"use": "budget"},
}


def overrides(start):
    solar = DATA / "ev/solar/results_jpl_autosized_220kWdc.csv"
    return {
        "controller": {
            "use": f"{planner.__file__}:GaragePlanner",
            "history": str(JPL.sessions(2019)),
        },
        "plant.solar": {
            "file": str(solar),
            "year": start.year,
            "timezone": "-08:00",
            "gaps": "hold",
        },
        "plant.export_price": 0.0,
        "simulator.sessions": str(JPL.sessions(start.year)),
        "simulator.start": start,
    }


def learn(path):
    site = steadyhand.load(JPL.path, overrides(date(2019, 5, 1)), advisors=[])
    periods = {"train_on": ["2019-05-01/84d"], "test_on": ["2019-08-05/5d"]}
    print(train(site, path, method="fitted-q", seeds=1, jobs=1, **periods).report, flush=True)


def deploy(model, combiner, start, days):
    """Return the cost before the lockdown, and the summary at the end."""
    changes = overrides(start) | {"combiner": combiner or {}}
    site = steadyhand.load(JPL.path, changes, advisors=[str(model)] if combiner else [])
    with site.open() as session:
        for _ in range(min(days, (LOCKDOWN - start).days) * 288):
            session.step()
        return session.summary()["cost"], session.run(days * 86400)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=date.fromisoformat, default=START)
    parser.add_argument("--days", type=int, default=(END - START).days)
    parser.add_argument("--model", type=Path, help="Keep the policy here, or reuse it.")
    parser.add_argument("--only", choices=COMBINERS, help="Run one row.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        model = arguments.model or Path(scratch, "q.onnx")
        if not model.exists():
            learn(model)
        print(f"{'':22}to 15 March   after   in all  delivered  followed  violations")
        for label, combiner in COMBINERS.items():
            if arguments.only not in (None, label):
                continue
            before, end = deploy(model, combiner, arguments.start, arguments.days)
            delivered = end["plant"]["delivered_kwh"] / end["plant"]["needed_kwh"]
            print(
                f"{label:22}{before:11.0f}{end['cost'] - before:8.0f}{end['cost']:9.0f}"
                f"{delivered:11.1%}{end['advice']['followed'] / end['ticks']:10.0%}"
                f"{end['limit_violations']:12}",
                {key: round(value, 2) for key, value in (end["budget"] or {}).items()} or "",
                flush=True,
            )


if __name__ == "__main__":
    main()
