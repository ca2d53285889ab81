"""The ventilator's scores, its guard under hostile advice, and its ledger, in simulated time.

python -m benchmarks.results.ventilator [replay] [scores] [hostile] [ledger]
"""

import itertools
import logging
import os
import sys
from pathlib import Path

import numpy as np

from benchmarks import lungs
from benchmarks.lungs import LUNGS, PIPS, by_name, rig

_UNSEEN_LUNGS = list(itertools.product((10, 35), (15, 30)))
_HOSTILE_RUNS, _BREATHS_A_RUN = 500, 20


def replay():
    errors = lungs.replay_errors(Path(os.environ.get("STEADYHAND_DATA", "data")))
    print(f"Open-loop replay: {np.mean(errors):.3f} cmH2O, worst {max(errors):.2f} (target 1.1)")


def scores():
    alone = {"advisors": [by_name(lungs.FullOpen)], "combiner": "limits-only"}
    learning = {"advisors": ["iterative-learning"], "combiner": "limits-only"}
    ways = {
        "lung-identifier (target 1.25)": (LUNGS, {}, {}),
        "the same on four other lungs": (_UNSEEN_LUNGS, {}, {"seed": 1}),
        "one PI for all lungs": (LUNGS, {}, {"advisors": []}),
        "guard alone, at PIP + 2": (LUNGS, {}, alone),
        "guard alone, at PIP + 0.7": (LUNGS, {"plant.overshoot_cmh2o": 0.7}, alone),
        "iterative-learning": (LUNGS, {}, learning),
    }
    print("Mean error over breaths 2 to 10 and six pressures; worst overshoot:")
    for label, (chosen, overrides, choices) in ways.items():
        errors, overshoots = [], []
        for lung, pip in itertools.product(chosen, PIPS):
            figures = rig(*lung, pip, overrides, **choices).simulate()["plant"]
            errors.append(figures["mean_error_cmh2o"])
            overshoots.append(figures["peak_cmh2o"] - pip)
        print(f"  {label:<32}{np.mean(errors):6.3f}{max(overshoots):6.2f}", flush=True)


def hostile():
    peaks = np.array([lungs.hostile_peak(seed, _BREATHS_A_RUN) for seed in range(_HOSTILE_RUNS)])
    print(
        f"{_HOSTILE_RUNS * _BREATHS_A_RUN:,} hostile breaths: peak {peaks.max():.2f} cmH2O, and "
        f"{(peaks > 40).sum()} runs over the limit of 40"
    )


def ledger():
    print("Worst window beyond the allowance in 20 breaths, as a share of the stake:")
    for policy in (lungs.Shut, *lungs.HOSTILE):
        shares = [
            lungs.worst_window(rig(*case, advisors=[by_name(policy)]), rig(*case, advisors=[]), 20)
            for case in ((5, 50, 35), (20, 20, 25), (50, 10, 10), (50, 50, 35), (5, 10, 15))
        ]
        print(f"  {policy.__name__:<14}{max(shares):5.2f}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parts = {part.__name__: part for part in (replay, scores, hostile, ledger)}
    for name in sys.argv[1:] or parts:
        parts[name]()
