"""The guard's ceiling is neither too high nor needlessly low, by closed forms and plain loops."""

import math
from itertools import pairwise, product

import numpy as np
import pytest

from benchmarks.lungs import rig
from steadyhand.plugins.plants.ventilator.guard import Guard, Lungs, Pulse
from steadyhand.plugins.plants.ventilator.valve import Drive, Valves
from steadyhand.runtime.spaces import Observation

PERIOD_S, FULL_LPS, STEP = 0.01, 2.0, 1 / 512


def valves(lags_s, delays_s, shifts):
    """Their flow is in proportion to their opening."""
    return Valves(*map(np.array, ([0.0, 1.0], [0, FULL_LPS], lags_s, delays_s, shifts)))


@pytest.mark.parametrize(("opening", "headroom"), [(0, 5), (0, 20), (0.4, 5), (0, 100), (0, -1)])
def test_on_a_pure_resistance_the_ceiling_is_that_of_a_first_order_lag(opening, headroom):
    drive = Drive.shut().commanded(opening, -1.5, -1.5, validity_s=2)
    guard = Guard(valves([0.02], [0.005], [0.0]), PERIOD_S)
    exact = opening + headroom / (50 * FULL_LPS * (1 - math.exp(-0.03 / 0.02)))
    ceiling = guard.ceiling(drive, Lungs(5, 50, 0), [Pulse(0.002, 0.03, headroom)])
    assert ceiling == np.clip(exact // STEP * STEP, 0, 1)


def rises(family, drive, lungs, pulse, inlet):
    """Yield the bound on the rise in pressure, for each valve and each moment that is checked."""
    start_s, length_s, _ = pulse
    tail_s = np.array([0, 0.4, 0.8, 1.3, 2.2, 4]) * max(family.lags_s)
    for (lag_s, delay_s), shift in product(
        zip(family.lags_s, family.delays_s, strict=True), family.shifts
    ):
        times_s = [-delay_s, 0, start_s]
        least, most = drive.openings(np.array(times_s), np.array([lag_s]))
        openings = list(most)
        for since_s in (min(length_s, PERIOD_S), *(length_s + tail_s)):
            on_s = min(since_s, length_s)
            reached = inlet + (most[2] - inlet) * math.exp(-on_s / lag_s)
            openings.append(reached * math.exp(-(since_s - on_s) / lag_s))
            times_s.append(start_s + since_s)
        flows, volume = family.flow_lps(np.array(openings) + shift), 0
        for (before_s, before), (now_s, now) in pairwise(zip(times_s, flows, strict=True)):
            volume += max(before, now) * (now_s - before_s)
            change = now - family.flow_lps(least[0] + shift)
            resistance = lungs.most_resistance if change > 0 else lungs.least_resistance
            if now_s > start_s:
                yield resistance * change + lungs.most_elastance * volume


@pytest.mark.parametrize("seed", range(16))
def test_the_ceiling_is_the_highest_step_at_which_every_valve_and_pulse_fits(seed):
    draw = np.random.default_rng(seed).uniform
    family = valves(draw(0.005, 0.04, 2), draw(0, 0.015, 2), [-0.03, 0.03])
    drive = Drive.shut().commanded(draw(0, 0.6), -0.04, -draw(0, 0.03), validity_s=0.05)
    lungs = Lungs(draw(0.1, 2), draw(2, 30), draw(20, 300))
    pulses = [Pulse(draw(0.001, 0.01), draw(0.005, 0.04), 0) for _ in range(2)]
    pulses = [
        pulse._replace(headroom_cmh2o=max(rises(family, drive, lungs, pulse, draw(0.05, 0.9))))
        for pulse in pulses
    ]

    def fits(inlet):
        return all(max(rises(family, drive, lungs, p, inlet)) <= p.headroom_cmh2o for p in pulses)

    ceiling = Guard(family, PERIOD_S).ceiling(drive, lungs, pulses)
    assert (fits(ceiling), fits(ceiling + STEP)) == (True, False)


@pytest.fixture(scope="module")
def plant():
    return rig(advisors=[]).plant


@pytest.mark.parametrize(
    ("state", "wish", "action", "reason"),
    [
        ({}, [0.5, 1], [0.5, 0], None),
        ({}, [0, 0], [0, 0], None),
        ({}, [0, 1], [0, 1], None),
        ({}, [0.6, 0], [0.5, 0], "the pressure guard"),
        ({}, [-0.1, 0], [0, 0], "the inlet is out of range"),
        ({}, [math.inf, 0], [0, 0], "the inlet is out of range"),
        ({"step": 99}, [0.2, 0], [0.2, 0], None),
        ({"step": 100, "inspiring": 0, "inlet_ceiling": 0}, [0.2, 0], [0, 1], "expiration"),
        ({"latch": 1}, [0.2, 0], [0, 1], "the rig is held safe"),
        ({"silent_s": -1}, [0.2, 0], [0, 1], "the rig is held safe"),
    ],
)
def test_the_ceiling_and_the_waveform_have_the_last_word(plant, state, wish, action, reason):
    vector = np.zeros(plant.observation.size)
    for name, value in ({"inspiring": 1, "inlet_ceiling": 0.5} | state).items():
        vector[plant.observation.where[name]] = value
    limited = plant.project(Observation(plant.observation, vector, 0, 0), np.array(wish, float))
    assert (limited.action.tolist(), limited.reason) == (action, reason)
