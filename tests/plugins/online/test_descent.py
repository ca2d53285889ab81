import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadyhand.plugins.online.counterfactual import Counterfactual
from steadyhand.plugins.online.descent import GradientDescent, NewtonStep
from tests.loops import site


def test_descent_has_its_regret_against_an_adversary():
    # With unit gradients the normalised step is 2/√t, whose bound is 1.5·G·D·√T = 300.
    learner, total, pushes = GradientDescent(np.zeros(1), radius=1, rate=2), 0.0, 0.0
    for _ in range(10_000):
        gradient = 1.0 if learner.point[0] >= 0 else -1.0
        total, pushes = total + gradient * learner.point[0], pushes + gradient
        learner.update(np.array([gradient]))
    assert total + abs(pushes) == pytest.approx(198.1, abs=0.1)


@given(st.integers(0, 2**32), st.sampled_from([0.03, 1, 10]))
def test_normalised_steps_keep_their_bound_in_any_units(seed, rate):
    rng, learner = np.random.default_rng(seed), GradientDescent(np.zeros(3), radius=1, rate=rate)
    gradients = 10 ** rng.uniform(-3, 3, (50, 1)) * rng.normal(rng.normal(size=3), size=(50, 3))
    losses = []
    for gradient in gradients:
        losses.append(gradient @ learner.point)
        learner.update(gradient)
    regret = np.cumsum(losses) + np.linalg.norm(gradients.cumsum(axis=0), axis=1)
    assert (regret <= (2 / rate + rate) * np.sqrt((gradients**2).sum(axis=1).cumsum())).all()


@pytest.mark.parametrize(("caution", "regrets"), [(0.052, [1.0, 2.6]), (1, [0.9, 1.6])])
def test_the_newton_step_has_logarithmic_regret(caution, regrets):
    rng = np.random.default_rng(0)
    rows = rng.uniform(-1, 1, (10_000, 2)) * [1, 0.1]
    targets = rows @ [0.5, -0.5] + rng.uniform(-0.1, 0.1, len(rows))
    learner, losses = NewtonStep(np.zeros(2), radius=1, caution=caution), []
    for row, target in zip(rows, targets, strict=True):
        losses.append((error := row @ learner.point - target) ** 2)
        learner.update(2 * error * row)
        assert learner.point @ learner.point <= 1 + 1e-9
    found = [sum(losses[:n]) - np.linalg.lstsq(rows[:n], targets[:n])[1][0] for n in (1000, 10_000)]
    assert found == pytest.approx(regrets, abs=0.1)


def test_the_loss_is_that_of_a_rerun_and_the_gradient_its_slope():
    phases = [{"ticks": 2}, {"ticks": 3, "a": [[0.5, 1], [0.2, 1.1]], "b": [[0.3], [2]]}]
    plant, rng = site("linear", {"plant.phases": phases}).plant, np.random.default_rng(1)
    past, policy, state = Counterfactual(plant.model, 4, 20), rng.normal(size=(1, 4)), np.zeros(2)
    for tick, push in enumerate(rng.normal(size=(12, 2))):
        model = plant.model_at(tick)
        state = model.step(state, policy @ past.features - model.gain @ state) + push
        past.vary(model.closed_loop, model.b, plant.model_at(tick + 1).gain)
        past.advance(push)
    action = policy @ past.features - plant.model_at(12).gain @ state

    def loss(gains):
        return (past.residual(gains) ** 2).sum()

    assert loss(policy) == pytest.approx(state @ state + action @ action)
    slopes = [(loss(policy + step) - loss(policy - step)) / 2e-4 for step in 1e-4 * np.eye(4)]
    assert 2 * past.gradient(past.residual(policy))[0] == pytest.approx(slopes)
