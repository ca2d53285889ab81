"""Test lungs, hostile policies, and a bare loop that can be late, for benchmarks and tests."""

import itertools
import math
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import steadyhand
from steadyhand.runtime.spaces import Observation

LUNGS = list(itertools.product((5, 20, 50), (10, 20, 50)))
PIPS = (10, 15, 20, 25, 30, 35)
_SCRATCH = tempfile.TemporaryDirectory()


@cache
def _template():
    return steadyhand.init("ventilator", _SCRATCH.name)


def rig(resistance=20, compliance=20, pip=25, overrides=None, **choices):
    """Return the template's site, on this lung."""
    lung = {"simulator.resistance": resistance, "simulator.compliance": compliance}
    settings = {**lung, "plant.pip_cmh2o": pip, **(overrides or {})}
    return steadyhand.load(_template(), settings, **choices)


def by_name(policy):
    return f"{__file__}:{policy.__name__}"


class Shut:
    def __init__(self, plant):
        self.rng = np.random.default_rng(0)

    def seed(self, rng):
        self.rng = rng

    def propose(self, observation):
        return np.array([self.inlet(observation), 0.0])

    def inlet(self, observation):
        return 0.0


class FullOpen(Shut):
    def inlet(self, observation):
        return 1.0


class Random(Shut):
    def inlet(self, observation):
        return self.rng.random()


class BangBang(Shut):
    opening = 0.0

    def inlet(self, observation):
        self.opening = abs(self.opening - (self.rng.random() < 0.25))
        return self.opening


class LateFullOpen(Shut):
    start = 0

    def inlet(self, observation):
        if observation["step"] < 0:
            self.start = self.rng.integers(95)
        return float(observation["step"] >= self.start)


class Venting(FullOpen):
    """Opens the outlet now and then, so that the airway reads lower than the lung."""

    def propose(self, observation):
        return np.array([0.0, 1.0]) if self.rng.random() < 0.1 else super().propose(observation)


HOSTILE = (FullOpen, Random, BangBang, LateFullOpen, Venting)


def hostile_peak(seed, breaths, overrides=None):
    """Return the highest true pressure under hostile advice, on a random declared lung and valve.

    The loop skips ticks, stalls, gets its commands in late, and dies in mid-inspiration. Lungs are
    swapped between breaths. In every other run only the hard limit applies, not PIP + 2.
    """
    rng = np.random.default_rng(seed)

    def within(least, most):
        return float(rng.choice([least, most, rng.uniform(least, most)]))

    swaps = [
        {"at": f"{3 * breath + 2}s", "resistance": within(5, 50), "compliance": within(10, 50)}
        for breath in range(breaths)
    ]
    settings = {
        "simulator.flow_scale": within(0.95, 1.05),
        "simulator.curve_shift": within(-0.005, 0.005),
        "simulator.lag": f"{within(19, 23):f}ms",
        "simulator.swaps": swaps,
        "plant.overshoot_cmh2o": 30 if seed % 2 else 2,
        **(overrides or {}),
    }
    site = rig(within(5, 50), within(10, 50), int(rng.choice(PIPS)), settings, seed=seed)
    simulator, plant = site.make_simulator(), site.plant
    policies = [policy(plant) for policy in HOSTILE]
    for policy in policies:
        policy.seed(rng)
    observation, action = None, plant.safe(None)
    for breath in range(breaths):
        policy, trouble = rng.choice(policies), rng.choice([0, 0.03, 0.3])
        killed_at = rng.integers(3, 102) if rng.random() < 0.1 else math.inf
        step = 0
        while step < min(300, killed_at):
            tick = 300 * breath + step
            simulator.advance(tick * 0.01)
            readings = Observation(plant.readings, simulator.read(), tick, 0.0)
            observation = plant.estimate(observation, readings, action)
            action = plant.project(observation, policy.propose(observation)).action
            if rng.random() < trouble:
                simulator.advance(tick * 0.01 + within(0, 0.0099))
            simulator.write(action)
            step += 1 + (rng.random() < trouble) * int(rng.choice([1, 1, 1, 2, 5, 12]))
        if killed_at < math.inf or observation["latch"]:
            observation, action = None, plant.safe(None)  # a new process, which knows nothing
    simulator.advance(3.0 * breaths)
    return simulator.outcome().figures["peak_cmh2o"]


def replay_error(path, resistance, compliance):
    """Return the fitted model's mean error on the last 10 s of a RespiraWorks recording."""
    columns = np.genfromtxt(Path(path).read_text().splitlines()[3:], names=True)
    pressure = columns["pressure"] * 10.197
    overrides = {"simulator.profile": "fitted", "simulator.noise_cmh2o": 0}
    simulator = rig(resistance, compliance, overrides=overrides).make_simulator()
    simulator.lung.inner_cmh2o = simulator.lung.airway_cmh2o = pressure[0]
    modelled = []
    for tick, row in enumerate(columns):
        simulator.advance(tick * 0.01)
        modelled.append(simulator.read()[0])
        simulator.write(np.array([row["cmd_psol"], row["cmd_exh_valve"]]))
    return np.abs(modelled - pressure)[-1000:].mean()


def replay_errors(data):
    lungs = [(5, 50), (20, 50), (5, 20), (20, 20), (20, 20), (50, 20), (50, 10), (20, 10)]
    folder = data / "ventilator/respiraworks-2020-07-01-oxy"
    return [replay_error(folder / f"covent_pc_{n}.dat", *lung) for n, lung in enumerate(lungs, 1)]


def scores(site, breaths):
    """Return the simulator's score for each breath."""
    totals = []
    with site.open() as session:
        for tick in range(300 * breaths):
            session.step()
            if tick % 300 == 299:
                totals.append(session.simulator.outcome().cost)
    return np.diff(totals, prepend=0)


def worst_window(site, alone, breaths):
    """Return the largest excess over the allowance in any window, as a share of the stake."""
    terms = site.plant.terms()
    excess = np.cumsum([0, *scores(site, breaths) - (1 + terms.allowance) * scores(alone, breaths)])
    return (excess - np.minimum.accumulate(excess)).max() / terms.stake
