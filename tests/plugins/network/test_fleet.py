"""The limits and the budget of a network, and its batteries over Modbus."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.spaces import Observation
from tests.loops import site, template_path

TIGHT = {"plant.nodes": 4, "plant.feeder": {"import_limit_kw": 9, "export_limit_kw": 6}}
FLEET = site("network", TIGHT).plant


def four(elements):
    return st.lists(elements, min_size=4, max_size=4).map(np.array)


def readings(percent, power_kw=(0, 0, 0, 0), tick=0, plant=FLEET):
    return Observation(plant.readings, np.array([*percent, *power_kw], float), tick, 0.0)


def seen(*values):
    return FLEET.estimate(None, readings(*values), FLEET.rest)


@given(four(st.floats(0, 100) | st.just(np.nan)), four(st.floats() | st.floats(-6, 6)))
def test_any_advice_ends_within_every_limit(percent, advice):
    power_kw = FLEET.project(now := seen(percent), advice).action
    silent = np.isnan(percent)
    assert np.abs(power_kw).max() <= 5
    assert not power_kw[silent].any()
    assert power_kw[power_kw > 0].sum() <= max(9 - 5 * silent.sum(), 0)
    assert -power_kw[power_kw < 0].sum() <= max(6 - 5 * silent.sum(), 0)
    after = percent + 10 / 60 * np.where(power_kw > 0, 0.95 * power_kw, power_kw / 0.95)
    assert (after[power_kw > 0] <= 92 + 1e-9).all()
    assert (after[power_kw < 0] >= 13 - 1e-9).all()
    assert FLEET.project(now, power_kw).action.tolist() == power_kw.tolist()


def test_a_silent_node_rests_alone_and_is_predicted():
    plant = site("rooms", {"plant.nodes": 3}).plant
    blind = Observation(plant.readings, np.array([1, np.nan, 1]), 1, 0.0)
    now = plant.estimate(plant.imagine(1.0), blind, np.array([0, 2.0, 0]))
    assert now["state"] == pytest.approx([1, 0.9925 + 0.3, 1])
    assert plant.project(now, np.ones(3)).action.tolist() == [1, 0, 1]
    assert list(plant.alarms(now)) == ["node-2"]


def test_a_fleet_that_falls_silent_raises_few_alarms():
    plant = site("network", {"plant.nodes": 500}).plant
    blank = Observation(plant.readings, plant.readings.missing(), 0, 0.0)
    assert list(plant.alarms(plant.estimate(None, blank, plant.rest)))[19:] == [
        "battery-20",
        "more batteries",
    ]


def test_a_battery_that_ignores_its_commands_takes_room_and_is_named():
    now = seen([50] * 4)
    for tick in (1, 2):
        now = FLEET.estimate(now, readings([50] * 4, [4, 0, 0, 0], tick), FLEET.rest)
    assert FLEET.project(now, np.full(4, 5.0)).action.sum() == pytest.approx(0.98 * 9 - 4)
    assert list(FLEET.alarms(now)) == ["battery-1"]


@given(st.lists(st.tuples(four(st.floats(-5, 5)), four(st.integers(0, 4))), max_size=12))
def test_the_feeder_holds_while_batteries_lag(ticks):
    """Each second, each battery may be at any of its commands of the last five."""
    interlock, now = FLEET.interlock(instant=False), seen([50] * 4)
    sent, power_kw = [np.zeros(4)] * 5, np.zeros(4)
    for second, (wish, lags) in enumerate([*ticks, *[(np.array([5, 3, -5, 0]), 0)] * 12]):
        interlock.inspect(readings([50] * 4, power_kw), second)
        action = FLEET.project(now, wish).action
        sent.append(interlock.release(now, action))
        power_kw = np.array(sent)[-1 - lags, range(4)]
        assert power_kw[power_kw > 0].sum() <= 9
        assert power_kw[power_kw < 0].sum() >= -6
    assert power_kw.tolist() == action.tolist()


@pytest.mark.parametrize(
    ("power_kw", "change"),
    [
        ([3, 3, 3, 0.1], {}),
        ([-3, -3.1, 0, 0], {}),
        ([5.2, 0, 0, 0], {}),
        ([5, 0, 0, 0], {"plant.batteries.max_charge": 0.5, "plant.batteries.charge_margin": 0}),
    ],
)
def test_the_simulator_and_the_tally_both_see_a_passed_limit(power_kw, change):
    loaded = site("network", TIGHT | change | {"simulator": {"scale": 0}})
    simulator, tally = loaded.make_simulator(), loaded.plant.tally()
    for tick, action in enumerate([np.zeros(4), np.array(power_kw, float)], start=1):
        simulator.write(action)
        simulator.advance(60 * tick - 30)
        simulator.advance(60 * tick)
        measured = Observation(loaded.plant.readings, simulator.read(), tick, 0.0)
        tally.add(measured, loaded.plant.estimate(None, measured, action), action)
        assert simulator.outcome().limit_violations == tally.outcome().limit_violations == tick - 1


def test_the_simulated_cost_is_the_least_that_theory_gives():
    summary = site("rooms", {"plant.nodes": 400, "plant.graph": "ring"}).simulate("2d")
    least = 0.01 * site("rooms", {"plant.nodes": 400, "plant.graph": "ring"}).plant.model.least_cost
    assert summary["plant"]["mean_cost"] == pytest.approx(least, rel=0.03)


def true_costs(loaded, advise, ticks=150):
    with closing(Episode(loaded, 0)) as episode:
        totals = [0.0]
        for _ in range(ticks):
            episode.step(advise(episode.observation))
            totals.append(episode.outcome.cost)
        return np.array(totals)


@pytest.mark.parametrize("name", ["rooms", "network"])
def test_two_simulations_bear_the_budget_out(name):
    loaded = site(name)
    stake = loaded.plant.terms().stake
    guarded = with_learner(loaded, {"combiner": {"probation": False}}, combiner=True)
    alone = true_costs(guarded, lambda now: None)
    attacked = true_costs(guarded, lambda now: loaded.plant.action.low if now.tick > 30 else None)
    excess = attacked - 1.1 * alone
    assert 0.05 * stake < (excess - np.minimum.accumulate(excess)).max() <= stake


def test_both_kinds_of_battery_run_over_modbus_and_one_falls_silent():
    devices = {
        f"battery-{number}": {"driver": driver, "at": f"tcp://127.0.0.1:{5020 + number}"}
        for number, driver in enumerate(["sunspec", "victron", "sunspec", "victron"], start=1)
    }
    fault = {"kind": "silence", "device": "battery-2", "at": "25s", "lasting": "30s"}
    changes = {"devices": devices, "faults": [fault], "site.period": "10s"}
    changes |= {"simulator.start_spread": 3, "combiner": {}}
    records = []
    loaded = steadyhand.load(template_path("network"), TIGHT | changes, advisors=[])
    summary = loaded.simulate("90s", wire=True, watch=records.append)
    assert summary["limit_violations"] == 0
    assert summary["modes"]["trusted"] == 9
    assert [list(record.alarms) for record in records[3:6]] == [["battery-2"]] * 3
    assert records[4].action[1] == 0
    assert np.abs(records[4].action).sum() > 0.5
    assert records[-1].readings["battery_kw"] == pytest.approx(records[-1].standing, abs=0.01)
    assert not records[-1].alarms


def test_a_site_with_no_devices_gets_stand_ins():
    loaded = site("network", {"plant.nodes": 3})
    wired, direct = (loaded.simulate("10min", wire=wire)["cost"] for wire in (True, False))
    assert wired == pytest.approx(direct, rel=0.05)
    assert wired != direct  # whole percent


def test_the_shadow_is_not_charged_with_the_advisors_losses():
    """Every other battery is cycled, and the baseline stays what the controller alone pays."""
    guarded = with_learner(site("network"), {"combiner": {"probation": False}}, combiner=True)
    with closing(Episode(guarded, 0)) as episode:
        for tick in range(100):
            episode.step(np.resize([5.0, 0] if tick % 2 else [-5.0, 0], 20))
        booked = episode.summary()["budget"]["trusted_cost"]
    assert booked == pytest.approx(true_costs(guarded, lambda now: None, 100)[-1], rel=1e-9)


def test_a_feeder_that_would_hamper_recovery_raises_the_reserve():
    reserves = []
    for limit_kw in (5, 0.01):
        loaded = site("network", {"plant.feeder.import_limit_kw": limit_kw})
        plant = loaded.plant
        blank = readings([50] * 20, [0] * 20, plant=plant)
        account = plant.account(loaded.make_controller, plant.terms())
        account.settle(now := plant.estimate(None, blank, plant.rest), None)
        reserves.append(account.exposure(now, np.full(20, -3.0)).reserve)
    wanted_kw = 0.398735339 * 3 / 0.95 / 60
    assert reserves[1] / reserves[0] == pytest.approx(wanted_kw / (0.98 * 0.01))
