"""A network in simulation: its judge, its budget, and its batteries over Modbus."""

from contextlib import closing

import numpy as np
import pytest

import steadyhand
from steadyhand.runtime.episode import Episode, with_learner
from steadyhand.runtime.spaces import Observation
from tests.loops import site, template_path

TIGHT = {"plant.nodes": 4, "plant.feeder": {"import_limit_kw": 9, "export_limit_kw": 6}}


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
        blank = Observation(plant.readings, np.repeat([50.0, 0], 20), 0, 0.0)
        account = plant.account(loaded.make_controller, plant.terms())
        account.settle(now := plant.estimate(None, blank, plant.rest), None)
        reserves.append(account.exposure(now, np.full(20, -3.0)).reserve)
    wanted_kw = 0.398735339 * 3 / 0.95 / 60
    assert reserves[1] / reserves[0] == pytest.approx(wanted_kw / (0.98 * 0.01))
