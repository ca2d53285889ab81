"""The figures are those of an independent prototype, on the double integrator unless changed."""

from dataclasses import replace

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
GAUSS = np.random.default_rng(0).normal(size=(2000, 2))


def mean_under(loaded, pushes):
    return stage_costs(drive(loaded.plant, loaded.make_controller(), pushes)).mean()


def mean_cost(controller, disturbance, overrides=None, **settings):
    changes = {"simulator.disturbance": disturbance, **(overrides or {})}
    return site("linear", changes, controller, **settings).simulate("2s")["plant"]["mean_cost"]


@pytest.mark.parametrize(("disturbance", "most"), [("sine", 1.7), ("const", 2.3)])
def test_gpc_learns_a_disturbance_with_structure(disturbance, most):
    assert 1 < mean_cost("gpc", disturbance) <= most


def test_gpc_beside_lqr_under_noise_on_other_seeds():
    gpc, lqr = site("linear", None, "gpc"), site()
    for seed in range(1, 4):
        gauss = np.random.default_rng(seed).normal(size=(2000, 2))
        for pushes, share in [(gauss, 1.02), (gauss.cumsum(axis=0) / np.sqrt(2000), 0.5)]:
            assert mean_under(gpc, pushes) <= share * mean_under(lqr, pushes)


def best_in_hindsight(model, pushes):
    """The mean cost of the best fixed M, by least squares on scipy's own simulations."""
    weights = (np.vstack([np.eye(2), -model.gain]), [[0, 0, 0], [0, 0, 0], [1, 0, 0]])
    system = (model.closed_loop, np.column_stack([model.b, np.eye(2)]), *weights, 1)
    free = dlsim(system, np.column_stack([np.zeros(len(pushes)), pushes]))[1].ravel()
    responses = (dlsim(system, np.outer(each, [1, 0, 0]))[1] for each in pushes.T)
    forced = np.transpose(
        [np.append(np.zeros(3 * lag), each[:-lag]) for each in responses for lag in (1, 2, 3)]
    )
    return ((free - forced @ np.linalg.lstsq(forced, free)[0]) ** 2).sum() / len(pushes)


@pytest.mark.parametrize(
    ("pushes", "row"),
    [
        (GAUSS, [7.59, 8.76, 7.66, 7.76, 7.57]),
        (np.outer(np.sin(2 * np.pi * np.arange(2000) / 64), [1, 1]), [15, 8.72, 1.62, 1.10, 1.00]),
        (np.ones((2000, 2)), [30.22, 17.48, 2.18, 2.10, 2.02]),
        (GAUSS.cumsum(axis=0) / np.sqrt(2000), [14.01, 8.70, 1.07, 1.07, 1.05]),
    ],
    ids=["gauss", "sine", "const", "walk"],
)
def test_the_benchmarks_table(pushes, row):
    sites = [site("linear", None, name) for name in ("lqr", "h-infinity", "gpc")]
    found = [mean_under(each, pushes) for each in [*sites, site("linear", None, "gpc", rate=0.3)]]
    assert [*found, best_in_hindsight(sites[0].plant.model, pushes)] == pytest.approx(row, abs=0.01)


def test_gpc_needs_no_tuning_to_the_units():
    large = mean_cost("gpc", "sine", {"simulator.scale": 100})
    assert large / 100**2 == pytest.approx(mean_cost("gpc", "sine"), rel=1e-4)


def test_gpc_can_take_newton_steps():
    assert mean_cost("gpc", "sine", method="newton") <= 1.7


class Misinformed:
    """Tells a learner that its proposal was applied, and notes what it then infers."""

    def __init__(self, loaded):
        self.plant, self.learner, self.inferred = loaded.plant, loaded.make_controller(), []

    def propose(self, seen):
        self.proposal = self.learner.propose(seen)
        return self.proposal

    def observe(self, transition):
        self.learner.observe(told := replace(transition, applied=self.proposal))
        self.inferred.append(self.plant.disturbance(told)[0])


def test_gpc_learns_from_the_applied_input_and_is_misled_by_the_proposed_one():
    scalar = {"a": [[0.9]], "b": [[1]], "input_low": [-0.5], "input_high": [0.5]}
    overrides = {"plant": {"use": "linear", **scalar}}
    pushes = np.where(np.arange(4000) % 400 < 100, 1, 0.2)
    loaded = site("linear", overrides, "gpc", rate=0.3)
    run = drive(loaded.plant, loaded.make_controller(), pushes)
    assert [loaded.plant.disturbance(step)[0] for step in run] == pytest.approx(pushes, abs=1e-14)
    misled = drive(loaded.plant, learner := Misinformed(loaded), pushes)
    found = [stage_costs(each).mean() for each in (run, misled)]
    found.append(mean_under(site("linear", overrides), pushes))
    assert found == pytest.approx([5.659, 5.814, 5.756], abs=0.01)
    assert np.abs(learner.inferred - pushes).max() == pytest.approx(49.7, rel=0.01)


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
    assert stage_costs(run[-2000:]).mean() == pytest.approx(2.225, abs=0.025)
    assert stage_costs(run).mean() <= 3.53


def test_adaptive_gpc_recovers_from_a_spell_that_numbs_gpc():
    pushes = np.vstack([10 * GAUSS, np.ones((2000, 2))])
    loaded = site("linear", None, "gpc")
    adaptive = AdaptiveGpc(loaded.plant, AdaptiveGpc.Settings())
    keen = stage_costs(drive(loaded.plant, adaptive, pushes))
    numb = stage_costs(drive(loaded.plant, loaded.make_controller(), pushes))
    fixed = stage_costs(drive(loaded.plant, site().make_controller(), pushes))
    runs = np.array([keen, numb, fixed])
    assert runs[:, 2020:].mean(axis=1) == pytest.approx([3.17, 25.5, 30.3], rel=0.01)
    assert runs[:, :2000].mean(axis=1) == pytest.approx([772, 765, 759], abs=1)
    assert len(adaptive.experts.members) <= 17


def episodes(controller, overrides, count, template="linear", ticks=51, **settings):
    loaded = site(template, overrides, controller, **settings)
    return costs(loaded, ticks * count).reshape(count, -1).sum(axis=1)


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


def test_planning_for_a_disturbance_that_only_repeats_reaches_the_optimum():
    assert episodes("igpc", REPEATING, 2)[1] == pytest.approx(15.28, abs=0.01)


@pytest.mark.parametrize(
    ("controller", "settings", "least", "most"),
    [("ilqr", {}, 245, 255), ("igpc", {"radius": 1e-9}, 81, 89), ("igpc", {}, 32, 34)],
    ids=["fixed plan", "replanning alone", "igpc"],
)
def test_igpc_cancels_what_repeats_and_what_does_not(controller, settings, least, most):
    loaded, totals = site("linear", EPISODES, controller, **settings), []
    policy, wave = loaded.make_controller(), 0.5 * np.sin(2 * np.pi * np.arange(51) / 25)
    for offset in np.random.default_rng(0).uniform(-0.5, 0.5, (30, 2)):
        run = drive(loaded.plant, policy, wave[:, None] + offset, start=np.array([1.0, 0]))
        totals.append(stage_costs(run).sum())
    assert least <= round(np.mean(totals[10:])) <= most


def test_each_episode_has_an_offset_of_its_own():
    assert len(set(episodes("ilqr", REPEATING | {"simulator.episode_offset": 0.5}, 3))) == 3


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
