import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import lsq_linear

import steadyhand
from steadyhand.plugins.controllers.hinfinity import HInfinity, peak_gain
from tests.loops import drive, site, stage_costs

LIMITED = {"plant.input_low": [-1], "plant.input_high": [1]}
BOX = {"state_low": [-6, -1.5], "state_high": [6, 1.5]}


def test_h_infinity_has_the_benchmarks_level_gain_and_costs():
    plant = site().plant
    controller = HInfinity(plant, HInfinity.Settings())
    assert controller.level / 1.05 == pytest.approx(2.9563, abs=2e-4)
    assert controller.gain[0] == pytest.approx([0.6735, 1.6516], abs=2e-4)
    assert peak_gain(plant.model, controller.gain) == pytest.approx(3.036, abs=1e-3)
    assert peak_gain(plant.model, plant.model.gain) == pytest.approx(3.911, abs=1e-3)
    controller.observe = lambda transition: None
    sine = np.sin(2 * np.pi * np.arange(2000) / 64)
    for pushes, cost in [(sine, 8.72), (np.ones(2000), 17.48)]:
        measured = stage_costs(drive(plant, controller, pushes))
        assert measured.mean() == pytest.approx(cost, abs=0.02)
        assert measured.sum() <= controller.level**2 * 2 * (pushes**2).sum()


def test_h_infinity_pays_for_its_caution_under_noise():
    plant = site().plant
    gain = HInfinity(plant, HInfinity.Settings()).gain
    covariance = solve_discrete_lyapunov(plant.model.a - plant.model.b @ gain, np.eye(2))
    # The prototype's 8.76 is the mean of one run of 2,000 ticks.
    assert np.trace(covariance + gain.T @ gain @ covariance) == pytest.approx(8.76, rel=0.03)


def test_mpc_costs_what_a_least_squares_solver_finds():
    loaded, ticks = site("linear", LIMITED, "mpc"), 40
    powers = [np.linalg.matrix_power(loaded.plant.model.a, k) for k in range(ticks)]
    free = np.concatenate([power @ [10, 2] for power in powers])
    forced = [[powers[t - 1 - s][:, 1] * (s < t) for t in range(ticks)] for s in range(ticks)]
    matrix = np.vstack([np.reshape(forced, (ticks, -1)).T, np.eye(ticks)])
    best = (
        2
        * lsq_linear(
            matrix, -np.append(free, np.zeros(ticks)), (-1, 1), "bvls", 1e-14, max_iter=999
        ).cost
    )
    run = drive(loaded.plant, loaded.make_controller(), np.zeros(ticks), start=np.array([10, 2]))
    assert stage_costs(run).sum() == pytest.approx(best)


def fastest(seed, **robustness):
    loaded = site("linear", LIMITED, "mpc", **BOX, **robustness)
    pushes = 0.1 * np.random.default_rng(seed).choice([-1, 1], (30, 2), p=[0.7, 0.3])
    run = drive(loaded.plant, loaded.make_controller(), pushes, start=np.array([5.5, 0]))
    return max(abs(step.after["state"][1]) for step in run)


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_robust_mpc_keeps_the_state_within_its_limits(seed):
    assert fastest(seed, disturbance=[0.1, 0.1]) <= 1.5 + 1e-7


def test_plain_mpc_does_not():
    assert max(map(fastest, range(4))) > 1.55


def test_limits_with_no_room_are_refused():
    with pytest.raises(steadyhand.InputError, match="no room"):
        site("linear", LIMITED, "mpc", **BOX, disturbance=[1, 1])
