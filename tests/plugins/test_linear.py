from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from steadyhand.runtime.spaces import Observation

ALLOWANCE, STAKE = 0.1, 40


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return steadyhand.init("linear", tmp_path_factory.mktemp("linear"))


def test_lqr_has_the_gain_of_the_riccati_recursion(path):
    model = steadyhand.load(path).plant.model
    a, b, p = model.a, model.b, np.eye(2)
    for _ in range(200):
        gain = np.linalg.solve(1 + b.T @ p @ b, b.T @ p @ a)
        p = np.eye(2) + a.T @ p @ (a - b @ gain)
    assert model.gain == pytest.approx(gain)
    assert model.gain[0] == pytest.approx([0.42208, 1.24393], abs=1e-5)


@pytest.mark.parametrize(
    ("disturbance", "mean_cost", "within"),
    [("gauss", 7.5603, 0.1), ("sine", 15.00, 0.002), ("const", 30.22, 0.002)],
)
def test_lqr_costs_what_the_benchmark_says(path, disturbance, mean_cost, within):
    summary = steadyhand.load(path, {"simulator.disturbance": disturbance}).simulate()
    assert summary["ticks"] == 2000
    assert summary["cost"] / 2000 == pytest.approx(mean_cost, rel=within)


@given(st.floats())
def test_any_advice_ends_within_the_input_limits(path, advice):
    plant = steadyhand.load(path).plant
    at_rest = Observation(plant.observation, np.zeros(3), 0, 0.0)
    action = plant.project(at_rest, np.array([advice])).action
    assert -10_000 <= action[0] <= 10_000
    assert plant.project(at_rest, action).action == action


@given(st.integers(0, 2**32), st.sampled_from([0.01, 0.1, 1.0]))
def test_recovery_is_paid_for_by_the_reserve_under_any_disturbance(path, seed, allowance):
    site, rng = steadyhand.load(path), np.random.default_rng(seed)
    plant = site.plant
    account = plant.account(site.make_controller, replace(plant.terms(), allowance=allowance))

    def seen(tick):
        return Observation(plant.observation, np.append(rng.normal(0, 30, 2), 0), tick, 0.0)

    account.settle(first := seen(0), None)
    reserve = account.exposure(first, stray := rng.normal(0, 10, 1)).reserve
    account.settle(second := seen(1), stray)
    after = account.exposure(second, account.recovery(second))
    assert after.excess + after.reserve <= allowance * after.basis + reserve + 1e-6
    assert after.reserve <= reserve


def stage_costs(site):
    costs = []

    def watch(record):
        costs.append((record.readings.vector**2).sum() + (record.applied**2).sum())

    summary = site.simulate("1s", watch=watch)
    return np.array(costs), summary


@pytest.mark.parametrize("disturbance", ["gauss", "sine", "const", "walk"])
def test_the_promise_holds_in_every_window_and_is_tight(path, tmp_path, disturbance):
    (tmp_path / "pushy.py").write_text(
        "class Pushy:\n"
        "    def __init__(self, plant): pass\n"
        "    def propose(self, observation): return [8.0 if observation.tick % 80 < 40 else -8.0]\n"
    )
    overrides = {"simulator.disturbance": disturbance, "combiner.probation": False}
    alone, _ = stage_costs(steadyhand.load(path, overrides))
    pushed, summary = stage_costs(
        steadyhand.load(path, overrides, advisors=[f"{tmp_path}/pushy.py:Pushy"])
    )
    excess = np.cumsum([0, *(pushed - (1 + ALLOWANCE) * alone)])
    worst = (excess - np.minimum.accumulate(excess)).max()
    assert STAKE / 10 < worst <= STAKE
    assert summary["budget"]["worst_excess"] == pytest.approx(worst)
    assert summary["budget"]["trusted_cost"] == pytest.approx(alone.sum())


def test_wrong_matrices_are_all_named(path):
    with pytest.raises(steadyhand.InputError) as error:
        steadyhand.load(path, {"plant.q": [[1]], "plant.r": [[0]], "plant.input_low": [1, 2]})
    places = {problem.place for problem in error.value.problems}
    assert places == {"plant.q", "plant.r", "plant.input_low"}
