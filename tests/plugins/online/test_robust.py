import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

import steadyhand
from steadyhand.plugins.controllers.hinfinity import HInfinity, peak_gain
from steadyhand.runtime.policies import Trusted
from tests.loops import drive, site, stage_costs

LIMITED = {"plant.input_low": [-1], "plant.input_high": [1]}
BOX = {"state_low": [-6, -1.5], "state_high": [6, 1.5]}


@pytest.fixture(scope="module")
def robust():
    plant = site().plant
    return plant, HInfinity(plant, HInfinity.Settings())


def test_h_infinity_has_the_benchmarks_level_and_gain(robust):
    plant, controller = robust
    assert controller.level / 1.05 == pytest.approx(2.9563, abs=2e-4)
    assert controller.gain[0] == pytest.approx([0.6735, 1.6516], abs=2e-4)
    assert peak_gain(plant.model, controller.gain) == pytest.approx(3.036, abs=1e-3)
    assert peak_gain(plant.model, plant.model.gain) == pytest.approx(3.911, abs=1e-3)


@settings(max_examples=20)
@given(st.floats(0, np.pi), st.floats(0, np.pi))
def test_no_wave_costs_h_infinity_more_than_its_level(robust, frequency, phase):
    plant, controller = robust
    pushes = np.cos(frequency * np.arange(100)[:, None] + [0, phase])
    run = drive(plant, Trusted(plant, controller, np.random.default_rng(0)), pushes)
    assert stage_costs(run).sum() <= controller.level**2 * (pushes**2).sum()


def test_lqr_has_the_benchmarks_value_and_decay():
    model = site().plant.model
    assert model.cost_to_go.ravel() == pytest.approx([2.94712, 2.36921, 2.36921, 4.61313], abs=1e-5)
    assert np.abs(np.linalg.eigvals(model.closed_loop)) == pytest.approx(0.4221, abs=1e-4)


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
