"""The bounds for linear plants, on random plants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import steadyhand
from steadyhand.plugins.combiners.prop import Blend, Prop
from steadyhand.plugins.combiners.regulating import AdaptiveLambda, LyapunovGate, SelfTuning
from steadyhand.plugins.controllers.lqr import Lqr
from steadyhand.plugins.online.forecasts import Confidence
from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.contracts import Advice, Setup
from tests.loops import drive, site, stage_costs, template_path

TICKS = 25
seeds, few = st.integers(0, 2**32), settings(max_examples=30)


def linear(a, b):
    wide = [1e12] * len(b[0])
    return Linear(None, Linear.Settings(a=a, b=b, input_low=[-x for x in wide], input_high=wide))


def instance(seed):
    rng = np.random.default_rng(seed)
    plant = linear(rng.normal(0, 0.6, (3, 3)).tolist(), rng.normal(size=(3, 2)).tolist())
    return plant, rng, rng.normal(size=(TICKS, 3))


class Combined:
    """LQR and an advisor under one combiner, as a policy."""

    def __init__(self, plant, kind, advise, **chosen):
        self.combiner = kind(Setup(plant, lambda: Lqr(plant), ("it",)), kind.Settings(**chosen))
        self.lqr, self.advise, self.last, self.shares = Lqr(plant), advise, None, []

    def propose(self, seen):
        self.combiner.settle(seen, self.last)
        advice = Advice("it", *self.advise(seen, self.last))
        action = self.combiner.combine(seen, self.lqr.propose(seen), [advice]).action
        self.shares.append(getattr(self.combiner, "trust", None))
        return action

    def observe(self, transition):
        self.last = transition


def size(plant, state):
    return np.sqrt(state @ plant.model.cost_to_go @ state)


def total(plant, run):
    return stage_costs(run).sum() + size(plant, run[-1].after["state"]) ** 2


@few
@given(seeds, st.floats(0, 1))
def test_black_box_prop(seed, weight):
    plant, rng, pushes = instance(seed)
    offsets = rng.normal(0, 3, (TICKS, 2))

    def advise(seen, last):
        return (offsets[seen.tick] - plant.model.gain @ seen["state"],)

    cost, alone = (
        total(plant, drive(plant, Combined(plant, Prop, advise, weight=w), pushes))
        for w in (weight, 0.0)
    )
    strayed = np.einsum("ti,ij,tj", offsets, plant.model.input_curvature, offsets)
    assert np.sqrt(cost) <= (np.sqrt(alone) + weight * np.sqrt(strayed)) * (1 + 1e-7)


def test_a_blend_of_two_deadbeat_laws_is_unstable():
    plant, x = linear([[0, 0], [0, 0]], [[1, 0], [0, 1]]), np.ones(2)
    blend = Blend(Setup(plant, None, ()), Blend.Settings())
    for _ in range(10):
        x = blend.combine(
            plant.imagine(x), np.array([4 * x[1], 0]), [Advice("it", np.array([0, 4 * x[0]]))]
        ).action
    assert x.tolist() == [1024, 1024]


def clairvoyant(plant, pushes):
    """Return the best action and the exact Q, by least squares over all that is left."""
    a, b = plant.model.a, plant.model.b
    end = np.linalg.cholesky(plant.model.cost_to_go).T

    def best(tick, state):
        left = TICKS - tick
        affine, rows = np.column_stack([state, np.zeros((3, 2 * left))]), []
        feedback = plant.model.gain  # any stabilising change of variables keeps this well posed
        for step in range(left):
            action = np.eye(2, 1 + 2 * left, 1 + 2 * step) - feedback @ affine
            rows += [affine, action]
            affine = (
                a @ affine + b @ action + np.outer(pushes[tick + step], np.eye(1 + 2 * left)[0])
            )
        matrix = np.vstack([*rows, end @ affine])
        residual = matrix @ np.append(1, np.linalg.lstsq(matrix[:, 1:], -matrix[:, 0])[0])
        return residual[3:5], residual @ residual

    return best


@settings(max_examples=8)
@given(seeds)
def test_grey_box_prop_follows_exact_q_values_to_the_optimum(seed):
    plant, _, pushes = instance(seed)
    best = clairvoyant(plant, pushes)

    def advise(seen, last):
        action, ahead = best(seen.tick, seen["state"])
        predicted = stage_costs([last])[0] + ahead if last else 0
        return action, {"q": np.array([ahead, predicted, 1, bool(last)])}

    run = drive(plant, Combined(plant, Prop, advise, box="grey"), pushes)
    assert total(plant, run) == pytest.approx(best(0, np.zeros(3))[1], rel=1e-7)


@few
@given(seeds, st.sampled_from([None, 10]))
def test_grey_box_prop_shrinks_its_radius_by_the_errors(seed, forget_ticks):
    plant, rng, pushes = instance(seed)
    wishes, errors = rng.normal(0, 3, (TICKS, 2)), np.append(0, rng.normal(size=TICKS - 1))

    def advise(seen, last):
        predicted = stage_costs([last])[0] + 0.9 * 7 - errors[seen.tick] if last else 0
        wish = wishes[seen.tick] - plant.model.gain @ seen["state"]
        return wish, {"q": np.array([7, predicted, 0.9, bool(last)])}

    run = drive(plant, Combined(plant, Prop, advise, box="grey", forget_ticks=forget_ticks), pushes)
    summed = 0.0
    for step, wish, error in zip(run, wishes, errors, strict=True):
        summed = 0.9 * summed + abs(error) if forget_ticks else summed + error
        trusted = -plant.model.gain @ step.before["state"]
        share = np.clip(1 - summed / np.linalg.norm(wish), 0, 1)
        assert step.applied == pytest.approx(trusted + share * wish, abs=1e-6)


def eta(plant, pushes):
    closed, weight = plant.model.closed_loop.T, plant.model.cost_to_go
    terms = (np.linalg.matrix_power(closed, k) @ weight @ push for k, push in enumerate(pushes))
    return sum(terms, np.zeros(3))


@few
@given(seeds, st.floats(0, 1))
def test_the_cost_of_a_wrong_forecast_is_exactly_known(seed, confidence):
    plant, rng, pushes = instance(seed)
    forecast, model = pushes + rng.normal(size=pushes.shape), plant.model
    policy = Combined(
        plant,
        SelfTuning,
        lambda seen, last: (np.zeros(2), {"forecast": forecast[seen.tick :]}),
        confidence=confidence,
        tune=False,
        forecast_limit=100.0,
    )
    errors = [eta(plant, (pushes - confidence * forecast)[t:]) @ model.b for t in range(TICKS)]
    regret = sum(error @ np.linalg.solve(model.input_curvature, error) for error in errors)
    least = clairvoyant(plant, pushes)(0, np.zeros(3))[1]
    assert total(plant, drive(plant, policy, pushes)) == pytest.approx(least + regret, rel=1e-7)


@few
@given(seeds)
def test_that_cost_is_as_exactly_known_while_the_confidence_is_tuned(seed):
    plant, rng, pushes = instance(seed)
    forecast, model = pushes + rng.normal(size=pushes.shape), plant.model
    policy = Combined(
        plant,
        SelfTuning,
        lambda seen, last: (np.zeros(2), {"forecast": forecast[seen.tick :]}),
        forecast_limit=100.0,
    )
    confidence, regret = Confidence(model), 0.0
    for tick in range(TICKS):
        error = eta(plant, (pushes - confidence.best(0.3) * forecast)[tick:]) @ model.b
        regret += error @ np.linalg.solve(model.input_curvature, error)
        confidence.update(pushes[tick], forecast[tick])
    least = clairvoyant(plant, pushes)(0, np.zeros(3))[1]
    assert total(plant, drive(plant, policy, pushes)) == pytest.approx(least + regret, rel=1e-7)


@few
@given(seeds)
def test_the_tuned_confidence_is_the_ratio_of_the_double_sums(seed):
    plant, rng, pushes = instance(seed)
    forecast, model = 1.5 * pushes + rng.normal(size=pushes.shape), plant.model
    confidence = Confidence(model)
    for pair in zip(pushes, forecast, strict=True):
        confidence.update(*pair)
    true, told = (np.array([eta(plant, w[t:]) for t in range(TICKS)]) for w in (pushes, forecast))
    weighed = told @ model.b @ np.linalg.solve(model.input_curvature, model.b.T)
    assert confidence.best(0.3) == pytest.approx(
        np.clip((true * weighed).sum() / (told * weighed).sum(), 0, 1)
    )


def test_a_forecaster_that_turns_is_clipped():
    plant, pushes = site().plant, np.ones((300, 2))

    def advise(seen, last):
        return np.zeros(1), {"forecast": np.full((10, 2), 1.0 if seen.tick < 290 else 1e3)}

    clipped, free = (
        stage_costs(
            drive(plant, Combined(plant, SelfTuning, advise, forecast_limit=limit), pushes)
        ).mean()
        for limit in (None, 1e6)
    )
    assert clipped < 3 < 1000 < free


def contraction(plant):
    model = plant.model
    shrunk = model.closed_loop.T @ model.cost_to_go @ model.closed_loop
    return np.sqrt(np.linalg.eigvals(np.linalg.solve(model.cost_to_go, shrunk)).real.max())


@few
@given(seeds, st.sampled_from([0, 0.1]))
def test_adaptive_lambda(seed, residual):
    plant, rng, pushes = instance(seed)
    policy = Combined(
        plant, AdaptiveLambda, lambda *_: (rng.normal(0, 100, 2),), step=0.11, reach=2.0
    )

    def nonlinear():
        """Each is `residual` times as large as the state from which it starts."""
        for push in pushes:
            state = policy.last.after["state"] if policy.last else pushes[0]
            yield residual * size(plant, state) / size(plant, push) * push

    run = drive(plant, policy, nonlinear(), start=pushes[0])
    factors = contraction(plant) + 2 * np.array(policy.shares) + residual
    bounds = size(plant, pushes[0]) * np.cumprod(factors)
    assert (
        np.array([size(plant, step.after["state"]) for step in run]) <= bounds * (1 + 1e-7)
    ).all()
    assert policy.shares[8] > 0 == max(policy.shares[9:])


@few
@given(seeds)
def test_the_lyapunov_gate_holds_and_is_tight(seed):
    plant, rng, pushes = instance(seed)
    run = drive(plant, Combined(plant, LyapunovGate, lambda *_: (rng.normal(0, 1e6, 2),)), pushes)
    for step, push in zip(run[1:], pushes[1:], strict=True):
        allowed = (1 + contraction(plant)) / 2 * size(plant, step.before["state"])
        assert size(plant, step.after["state"] - push) == pytest.approx(allowed, rel=1e-6)


@pytest.mark.parametrize("combiner", ["self-tuning", "adaptive-lambda", "lyapunov-gate"])
def test_another_plant_or_controller_is_refused(combiner):
    for name, controller in (("building", None), ("linear", "h-infinity"), ("linear", "mpc")):
        with pytest.raises(steadyhand.InputError, match="its guarantee needs"):
            site(name, {"combiner": {"use": combiner}}, controller)


def loaded(combiner, advisor):
    overrides = {"combiner": combiner, "simulator.disturbance": "sine"}
    return steadyhand.load(template_path("linear"), overrides, advisors=[advisor])


@pytest.mark.parametrize("combiner", [{"use": "self-tuning"}, {"use": "prop", "box": "grey"}])
def test_check_refuses_an_advisor_that_gives_too_little(combiner):
    with pytest.raises(steadyhand.InputError, match="the combiner needs"):
        loaded(combiner, "gpc").check()


def test_forecasts_cross_from_the_advisors_process_and_on_into_the_budget():
    summary = loaded({"use": ["self-tuning", "budget"], "stake": 4000}, "forecaster").simulate(
        "500ms"
    )
    assert summary["cost"] < 0.3 * summary["budget"]["trusted_cost"]


def test_q_values_cross_from_the_advisors_process(tmp_path):
    (tmp_path / "valued.py").write_text(
        "class Valued:\n"
        "    discount = 0.5\n"
        "    def __init__(self, plant): pass\n"
        "    def propose(self, observation): return [1.0]\n"
        "    def q(self, observation, action): return 100 * observation.tick + action[0]\n"
    )
    records = []
    loaded({"use": "prop", "box": "grey"}, f"{tmp_path}/valued.py:Valued").simulate(
        "9ms", watch=records.append
    )
    assert records[0].advice[0].extras["q"][3] == 0
    assert records[8].advice[0].extras["q"].tolist() == [801, 700 + records[7].applied[0], 0.5, 1]
