"""The figures are those of an independent prototype, on the double integrator unless changed."""

import numpy as np
import pytest
from scipy.signal import dlsim

import steadyhand
from steadyhand.plugins.controllers.adaptive_gpc import AdaptiveGpc
from steadyhand.plugins.controllers.grc import Grc
from steadyhand.runtime.state import from_bytes
from tests.loops import STABLE, costs, drive, site, stage_costs

EPISODES = {"plant.episode": {"ticks": 51, "start": [1, 0]}, "simulator.scale": 0}
REPEATING = EPISODES | {
    "simulator.disturbance": "sine",
    "simulator.scale": 0.5,
    "simulator.sine_ticks": 25,
}


def mean_cost(controller, disturbance, overrides=None, **settings):
    changes = {"simulator.disturbance": disturbance, **(overrides or {})}
    return site("linear", changes, controller, **settings).simulate("2s")["plant"]["mean_cost"]


@pytest.mark.parametrize(("disturbance", "most"), [("sine", 1.7), ("const", 2.3)])
def test_gpc_learns_a_disturbance_with_structure(disturbance, most):
    assert 1 < mean_cost("gpc", disturbance) <= most


@pytest.mark.parametrize(("disturbance", "share"), [("gauss", 1.02), ("walk", 0.5)])
def test_gpc_beside_lqr_under_noise(disturbance, share):
    assert mean_cost("gpc", disturbance) <= share * mean_cost("lqr", disturbance)


@pytest.mark.parametrize(
    ("pushes", "best", "learnt"),
    [(np.sin(2 * np.pi * np.arange(2000) / 64), 1.00, 1.10), (np.ones(2000), 2.02, 2.10)],
)
def test_gpc_comes_near_the_best_fixed_policy_in_hindsight(pushes, best, learnt):
    loaded = site("linear", None, "gpc", rate=0.3)
    model, lags = loaded.plant.model, [np.append(np.zeros(k), pushes[:-k]) for k in (1, 2, 3)]
    weights = (np.vstack([np.eye(2), -model.gain]), [[0, 0], [0, 0], [1, 0]])
    system = (model.closed_loop, np.column_stack([model.b, [1, 1]]), *weights, 1)
    free = dlsim(system, np.outer(pushes, [0, 1]))[1].ravel()
    forced = np.transpose([dlsim(system, np.outer(lag, [1, 0]))[1].ravel() for lag in lags])
    least = ((free - forced @ np.linalg.lstsq(forced, free)[0]) ** 2).sum() / 2000
    assert least == pytest.approx(best, abs=0.01)
    run = drive(loaded.plant, loaded.make_controller(), pushes)
    assert stage_costs(run).mean() == pytest.approx(learnt, abs=0.01)


def test_gpc_needs_no_tuning_to_the_units():
    large = mean_cost("gpc", "sine", {"simulator.scale": 100})
    assert large / 100**2 == pytest.approx(mean_cost("gpc", "sine"), rel=1e-4)


def test_gpc_can_take_newton_steps():
    assert mean_cost("gpc", "sine", method="newton") <= 1.7


def test_gpc_learns_from_the_applied_input():
    scalar = {"a": [[0.9]], "b": [[1]], "input_low": [-0.5], "input_high": [0.5]}
    overrides = {"plant": {"use": "linear", **scalar}}
    pushes = np.where(np.arange(4000) % 400 < 100, 1, 0.2)
    for loaded, cost in [
        (site("linear", overrides, "gpc", rate=0.3), 5.659),
        (site("linear", overrides), 5.756),
    ]:
        run = drive(loaded.plant, loaded.make_controller(), pushes)
        assert stage_costs(run).mean() == pytest.approx(cost, abs=0.01)
    assert [loaded.plant.disturbance(step)[0] for step in run] == pytest.approx(pushes)


def test_gpc_follows_matrices_that_vary():
    varying = {"plant.phases": [{"ticks": 40}, {"ticks": 40, "a": [[0.9, 1], [0, 1.1]]}]}
    assert mean_cost("gpc", "const", varying) < 0.2 * mean_cost("lqr", "const", varying)


def test_grc_needs_only_an_output():
    output = {"plant.c": [[1, 0]], "plant.q": [[1]], "simulator.scale": 0.1}
    overrides = STABLE | output | {"simulator.disturbance": "sine"}
    assert costs(site("linear", overrides, "pid", measured="output"), 4000).mean() == pytest.approx(
        0.276, abs=0.002
    )
    assert costs(site("linear", overrides, "grc"), 4000).mean() == pytest.approx(0.031, abs=0.002)


def test_natures_output_is_that_of_a_twin_with_no_input():
    plant, seen = site("linear", STABLE | {"plant.c": [[1, 0]], "plant.q": [[1]]}, "grc").plant, []
    grc, state, twin = Grc(plant, Grc.Settings()), np.zeros(2), np.zeros(2)
    for tick, push in enumerate(np.random.default_rng(0).normal(size=(50, 2))):
        action = grc.propose(before := plant.imagine(state[0], tick)).clip(-0.1, 0.1)
        state, twin = plant.model.step(state, action) + push, plant.model.a @ twin + push
        grc.observe(steadyhand.Transition(before, action, plant.imagine(state[0], tick + 1)))
        seen.append(from_bytes(grc.save())["past"]["nature"][0] - twin[0])
    assert np.abs(seen).max() < 1e-12 < abs(state[0] - twin[0])


def test_grc_closes_a_loop_round_an_unstable_plant_or_refuses_it():
    assert mean_cost("grc", "sine") < 3
    with pytest.raises(steadyhand.InputError, match="needs a stable plant"):
        site("linear", {"plant.c": [[1, 0]], "plant.q": [[1]]}, "grc")


def test_bandit_gpc_learns_from_costs_alone():
    loaded = site("linear", None, "bandit-gpc")
    run = drive(loaded.plant, loaded.make_controller(), np.ones(20_000))
    assert stage_costs(run[-2000:]).mean() < 2.5


def test_adaptive_gpc_recovers_from_a_spell_that_numbs_gpc():
    pushes = np.vstack([10 * np.random.default_rng(0).normal(size=(2000, 2)), np.ones((2000, 2))])
    loaded = site("linear", None, "gpc")
    adaptive = AdaptiveGpc(loaded.plant, AdaptiveGpc.Settings())
    keen = stage_costs(drive(loaded.plant, adaptive, pushes))
    numb = stage_costs(drive(loaded.plant, loaded.make_controller(), pushes))
    assert keen[2020:].mean() < 3.5 < 20 < numb[2020:].mean()
    assert keen[:2000].mean() < 1.02 * numb[:2000].mean()
    assert len(adaptive.experts.members) <= 17


def episodes(controller, overrides, count, template="linear", ticks=51):
    return (
        costs(site(template, overrides, controller), ticks * count).reshape(count, -1).sum(axis=1)
    )


def test_ilqr_reaches_the_riccati_value():
    assert episodes("ilqr", EPISODES, 1) == pytest.approx(2.947123, abs=1e-6)


def test_ilqr_plans_round_an_input_limit_as_mpc_does():
    tight = EPISODES | {"plant.input_low": [-0.1], "plant.input_high": [0.1]}
    planned = episodes("ilqr", tight, 1)
    assert planned == pytest.approx(episodes("mpc", tight, 1), rel=1e-4)
    assert planned < episodes("lqr", tight, 1)


def test_ilc_quarters_the_excess_each_episode():
    assert episodes("ilc", REPEATING, 6) == pytest.approx(
        [183.9, 57.4, 25.8, 17.9, 15.9, 15.4], abs=0.1
    )


def test_igpc_cancels_what_repeats_and_what_does_not():
    overrides = REPEATING | {"simulator.episode_offset": 0.5}
    assert episodes("igpc", overrides, 30)[10:].mean() < 36
    assert episodes("ilqr", overrides, 30)[10:].mean() > 200


def test_the_quadcopter_learns_the_wind():
    fixed, learnt = (
        episodes(name, {}, 6, "quadcopter", 80)[3:].mean() for name in ("ilqr", "igpc")
    )
    assert learnt < 0.9 * fixed


def test_the_quadcopters_derivatives_are_those_of_its_step():
    plant, point = site("quadcopter").plant, np.random.default_rng(0).normal(size=8)
    slopes = [
        plant.step(0, *np.split(point + step, [6])) - plant.step(0, *np.split(point - step, [6]))
        for step in 1e-6 * np.eye(8)
    ]
    exact = np.hstack(plant.jacobians(0, point[:6], point[6:]))
    assert exact == pytest.approx(np.transpose(slopes) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("name", ["gpc", "grc", "bandit-gpc", "adaptive-gpc", "ilc", "igpc"])
def test_a_restored_learner_carries_on_alike(name):
    loaded, pushes = site("linear", EPISODES, name), np.random.default_rng(2).normal(size=(120, 2))
    first, second = loaded.make_controller(), loaded.make_controller()
    drive(loaded.plant, first, pushes)
    second.restore(first.save())
    runs = [stage_costs(drive(loaded.plant, each, pushes)) for each in (first, second)]
    assert runs[0].tolist() == runs[1].tolist()
    assert first.fault is None
