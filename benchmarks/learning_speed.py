"""The garage's environment, and `compare` on two cores: `python -m benchmarks.learning_speed`.

SustainGym pins an old Gymnasium and needs a MOSEK licence to project, so it is not run here: its
80 steps a second is a figure from another run, with a free solver.
"""

import os
import statistics
import time

import steadyhand
from benchmarks.garage_cases import CASES
from benchmarks.garage_speed import timed
from steadyhand.plugins.studies.compare import compare
from steadyhand.simulators.gym import SiteEnv

SUSTAINGYM_STEPS_PER_S = 80
STEPS = 7 * 288


def steps_per_s(site, combiner):
    """Random actions overload the transformer, so projection has its work to do."""
    env = SiteEnv(site, combiner=combiner, duration="7d")
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(STEPS)]
    began = time.perf_counter()
    env.reset(seed=0)
    for action in actions:
        env.step(action)
    return STEPS / (time.perf_counter() - began)


def study_s(site, cores):
    """Workers and their advisors inherit the cores that this process may use."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        return timed(lambda: compare(site, duration="7d", seeds=4))
    finally:
        os.sched_setaffinity(0, allowed)


def main():
    site = steadyhand.load(CASES["C30"].path)
    for combiner, label in ((False, "projection"), (True, "projection and budget")):
        rate = statistics.median(steps_per_s(site, combiner) for _ in range(3))
        print(
            f"With {label}: {rate:.0f} steps a second, {rate / SUSTAINGYM_STEPS_PER_S:.0f}x of 20x"
        )
    one, two = study_s(site, 1), study_s(site, 2)
    print(f"12 runs: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f}x of 1.7x")


if __name__ == "__main__":
    main()
