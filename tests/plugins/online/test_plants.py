"""Figures are from independent prototypes and, for the building, from SustainGym itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import steadyhand
from steadyhand.plugins.plants.plannable import Course
from steadyhand.runtime.spaces import Observation
from tests import loops
from tests.loops import costs, site, template_path

STORAGE = {"plant.storage": {"capacity_mwh": 1, "power_mw": 0.5}}
SITES = [
    ("datacenter", {}),
    ("provisioning", {}),
    ("provisioning", STORAGE | {"plant.serve_all": True}),
    ("cogeneration", {}),
    ("building", {}),
]


def played(loaded, actions):
    simulator = loaded.make_simulator()
    for tick, action in enumerate(actions, start=1):
        simulator.write(np.atleast_1d(action).astype(float))
        simulator.advance(tick * loaded.settings.period)
    return simulator


@pytest.mark.parametrize(
    ("open_hours", "otherwise", "figures"),
    [
        (range(24), 1, (6.060, 0, 0)),
        ((), 0.3, (3.636, 8.88, 9.6)),
        (range(7, 16), 0.2, (4.666, 0, 2.4)),
        (range(9), 0.2, (4.866, 0, 4.5)),
    ],
)
def test_capacity_curves(open_hours, otherwise, figures):
    curve = [1 if hour % 24 in open_hours else otherwise for hour in range(48)]
    outcome = played(site("datacenter"), curve).outcome()
    found = [outcome.figures[name] for name in ("carbon", "penalty", "final_queue_h")]
    assert found == pytest.approx(figures, abs=1e-9)
    assert outcome.cost == pytest.approx(np.dot(figures, [1, 1, 0.4]))


@pytest.mark.parametrize(
    ("name", "overrides", "duration", "least"),
    [
        ("provisioning", {}, "48h", 7.585890),
        ("provisioning", STORAGE, "48h", 7.071597),
        ("cogeneration", {}, "1d", 17428.6608),
    ],
)
def test_the_hindsight_optimum_and_its_plan(name, overrides, duration, least):
    loaded = site(name, overrides)
    assert loaded.hindsight(duration) == pytest.approx(least, rel=2e-7)
    plan = loaded.make_simulator().hindsight_plan(86400 * (1 + (duration == "48h")))
    assert played(loaded, plan).outcome().cost == pytest.approx(least, rel=2e-7)


def test_the_simple_rules():
    assert site("provisioning").simulate("48h")["cost"] == pytest.approx(9.276611)
    assert played(site("provisioning"), np.ones(48)).outcome().cost == pytest.approx(10.763643)
    assert site("cogeneration").simulate("1d")["cost"] == pytest.approx(18695, rel=0.005)


def test_the_building_steps_as_sustaingym_does():
    still = {"simulator": {"mean_c": 35, "swing_k": 0, "sun_w_per_m2": 0}}
    simulator = played(site("building", still), [[-0.25] * 5 + [0]])
    expected = [21.083, 21.473, 21.054, 21.388, 21.207, 22.142]
    assert simulator.read() + 22 == pytest.approx(expected, abs=1e-3)
    assert simulator.outcome().cost == pytest.approx(1.754, abs=1e-3)
    minutes = -5 / np.log(np.linalg.eigvals(site("building").plant.model.a))
    assert (minutes.min(), minutes.max()) == pytest.approx((4.6, 157), rel=0.01)


def test_the_buildings_optimum_is_reached_by_its_plan_and_by_none_near_it():
    loaded, rng = site("building"), np.random.default_rng(0)
    plan, least = loaded.make_simulator().hindsight_plan(7200), loaded.hindsight("2h")
    assert played(loaded, plan).outcome().cost == pytest.approx(least)
    assert played(loaded, plan + rng.normal(0, 1e-4, plan.shape)).outcome().cost > least
    assert site("building", {"simulator.mean_c": 200}).hindsight("2h") is None


@pytest.mark.parametrize("controller", [None, f"{loops.__file__}:Erratic"], ids=["own", "erratic"])
@pytest.mark.parametrize(("name", "overrides"), SITES)
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32))
def test_limits_hold_costs_agree_and_the_reserve_pays_for_recovery(
    name, overrides, controller, seed
):
    loaded = site(name, overrides | {"simulator.noise": 0.3, "site.seed": seed}, controller)
    plant, simulator, rng = loaded.plant, loaded.make_simulator(), np.random.default_rng(seed)
    account, period_s = plant.account(loaded.make_controller, plant.terms()), loaded.settings.period
    action, exposure, booked = None, None, 0.0
    for tick in range(50):
        simulator.advance(tick * period_s)
        time = simulator.start_time + tick * period_s
        seen = plant.estimate(
            None, Observation(plant.readings, simulator.read(), tick, time), action
        )
        for entry in account.settle(seen, action).entries:
            assert entry.cost - entry.trusted_cost <= exposure.excess + 1e-7
            booked += entry.cost
        reserve = exposure.reserve if exposure else 0.0
        after = account.exposure(seen, account.recovery(seen))
        assert after.excess + after.reserve <= reserve + 1e-7
        assert after.reserve <= reserve + 1e-7
        wish = plant.action.low + rng.uniform(-0.5, 1.5, plant.rest.size) * np.ptp(
            [plant.action.low, plant.action.high], axis=0
        )
        action = plant.project(seen, wish).action
        assert plant.project(seen, action).reason is None
        exposure = account.exposure(seen, action)
        simulator.write(action)
    assert simulator.outcome().limit_violations == 0
    assert simulator.outcome().cost == pytest.approx(booked)


@pytest.mark.parametrize(
    ("name", "duration", "share"),
    [
        ("datacenter", "5d", 0.92),
        ("provisioning", "5d", 0.9),
        ("cogeneration", "2d", 0.99),
        ("building", "1d", 0.5),
    ],
)
def test_each_templates_advisor_is_useful_under_the_budget(name, duration, share):
    loaded = steadyhand.load(template_path(name))
    summary, alone = loaded.simulate(duration), site(name).simulate(duration)["cost"]
    assert summary["budget"]["trusted_cost"] == pytest.approx(alone, rel=1e-6)
    assert loaded.hindsight(duration) <= summary["cost"] < share * alone
    assert summary["limit_violations"] == 0


@pytest.mark.parametrize(
    "name", ["datacenter", "provisioning", "cogeneration", "building", "quadcopter"]
)
def test_the_shift_changes_only_what_follows_it(name):
    steady = site(name)
    shifted = site(name, {"simulator.shift_after": f"{8 * steady.settings.period}s"})
    same = costs(steady, 20) == costs(shifted, 20)
    assert same[:8].all()
    assert not same[8:].all()


def test_a_plant_with_no_reserve_says_so():
    assert "only hard limits are promised" in " ".join(site("quadcopter").check())


@pytest.mark.parametrize(("horizon", "backs_off"), [(5, False), (6, True)])
def test_only_a_plan_of_six_ticks_backs_a_turbine_off(horizon, backs_off):
    plant = site("cogeneration").plant
    seen = Observation(plant.observation, np.append(plant.rest, [200, 0, 0]), 0, 0.0)
    action = Course(plant, horizon).best([seen] * horizon)[0][0]
    assert (action[:3].sum() < plant.rest[:3].sum() - 1) == backs_off


@pytest.mark.parametrize(("name", "offered"), [("linear", True), ("quadcopter", False)])
def test_blend_suggests_a_budget_only_where_the_plant_takes_one(name, offered):
    loaded = steadyhand.load(template_path(name), advisors=["lqr"], combiner="blend")
    assert ("put budget after it" in loaded.make_combiner().describe()[0]) == offered
