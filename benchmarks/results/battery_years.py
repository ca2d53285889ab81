"""Three years on public data: what is saved, and what hostile advice costs.

python -m benchmarks.results.battery_years [savings|promise] [ideal|real] [2023|2022|arbitrage]

It needs STEADYHAND_DATA.
"""

import logging
import sys

from benchmarks.battery_cases import YEAR, advisor, cases, load, running_costs, worst_window

WAYS = {
    "rule": {"advisors": []},
    "persistence-mpc": {"advisors": [], "controller": "persistence-mpc"},
    "advisor alone": {"combiner": "limits-only"},
    "all defaults": {},
}


def savings(case):
    """Print each way's cost, and its share of what hindsight would save against no battery."""
    best = load(case, advisors=[]).hindsight(YEAR)
    print(f"  {'hindsight':<16}{best:10.1f}")
    for name, way in WAYS.items():
        summary = load(case, **way).simulate(YEAR)
        idle = summary["plant"]["cost_without_battery"]
        share = (idle - summary["cost"]) / (idle - best)
        print(f"  {name:<16}{summary['cost']:10.1f} {share:6.1%}, {_violations(summary)}")


def promise(case):
    """Print the worst stretch beyond the allowance, judged by a separate run of the rule."""
    alone = running_costs(load(case, advisors=[]), YEAR)
    tries = [(name, False) for name in ("Hostile", "Empty", "Churn")]
    for name, probation in [*tries, ("Hostile", True), ("Betrayal", True)]:
        site = load(case | {"combiner.probation": probation}, advisors=[advisor(name)])
        worst, summary = worst_window(site, alone, YEAR)
        stake, extra = summary["budget"]["stake"], summary["cost"] - alone[2]["cost"]
        print(
            f"  {name:<9} probation {'on ' if probation else 'off'} worst {worst:8.2f}, "
            f"{worst / stake:4.0%} of the stake {stake:.2f}; extra {extra:9.1f} a year, "
            f"{_violations(summary)}"
        )


def _violations(summary):
    return f"{summary['limit_violations']} limits passed"


def main(words):
    logging.disable(logging.WARNING)
    for study in [s for s in (savings, promise) if s.__name__ in words] or (savings, promise):
        for kind in [k for k in ("ideal", "real") if k in words] or ("ideal", "real"):
            for name in [n for n in cases() if n.split()[-1] in words] or cases():
                print(f"{name}, {kind} battery", flush=True)
                study(cases()[name] | {"simulator.battery": kind})


if __name__ == "__main__":
    main(sys.argv[1:])
