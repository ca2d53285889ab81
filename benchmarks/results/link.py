"""Link adaptation's policies in three scenarios: `python -m benchmarks.results.link`.

Each cell is the throughput and the share of block errors, over runs of 5,000 slots with learning
included. `--open` widens the margin until it never bites, which shows the algorithms as they are.
"""

import argparse

from benchmarks.links import OPEN, knowing_the_sinr, measure, policies
from steadyhand.simulators.link.channel import SCENARIOS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--open", action="store_true")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--scenario", choices=SCENARIOS, action="append", help="Default: all.")
    asked = parser.parse_args()
    scenarios, overrides = asked.scenario or SCENARIOS, OPEN if asked.open else {}
    print("| |", " | ".join(scenarios), "|\n|---|" + "---|" * len(scenarios))
    _show("Best scheme for the true SINR", [knowing_the_sinr(s, asked.runs) for s in scenarios])
    violations = 0
    for label in policies("clean"):
        cells = [measure(s, *policies(s)[label], asked.runs, overrides) for s in scenarios]
        violations += sum(cell[:, 2].sum() for cell in cells)
        _show(label, cells)
    print(f"\n{asked.runs} runs each, and {violations:.0f} limit violations.")


def _show(label, cells):
    shown = ("{:.2f} / {:.3f}".format(*cell.mean(axis=0)) for cell in cells)
    print(f"| {label} |", " | ".join(shown), "|", flush=True)


if __name__ == "__main__":
    main()
