"""The battery's reserves, and its promise judged from outside the ledger."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steadyhand
from benchmarks.battery_cases import advisor, cases, load, running_costs, worst_window
from steadyhand.runtime.contracts import Policy
from tests.batteries import home, price_file, records, seen


class Erratic(Policy):
    def __init__(self, rng):
        self.rng = rng

    def propose(self, observation):
        return self.rng.choice([-5, 5, self.rng.uniform(-5, 5)], 1)


@pytest.fixture(scope="module", params=["published", "copying"])
def reserve(request):
    return request.param


@pytest.fixture(scope="module", params=["1h", "10min"])
def plant(request, reserve, tmp_path_factory):
    prices = np.random.default_rng(0).choice([-0.5, -0.05, 0.1, 0.3, 4], 24 * 12)
    file = price_file(tmp_path_factory.mktemp("battery") / "prices.csv", prices)
    changes = {"plant__reserve": reserve, "plant__max_charge_kw": 3, "site__period": request.param}
    return home(plant__price=file, **changes).plant


@given(st.integers(0, 2**32))
def test_recovery_is_paid_for_by_the_reserve_and_never_raises_it(plant, seed):
    rng, tick_h = np.random.default_rng(seed), plant.context.period_s / 3600
    account = plant.account(lambda: Erratic(rng), plant.terms())
    now, action, percent, reserve = None, None, rng.uniform(0, 100), 0.0
    for hour in rng.integers(200) + tick_h * np.arange(20):
        power_kw = 0.0 if action is None else action[0]
        percent += 10 * tick_h * (0.95 * power_kw if power_kw > 0 else power_kw / 0.95)
        moved = {"power_kw": power_kw, "applied_kw": power_kw, "previous": now}
        now = seen(plant, max(percent, 0), rng.normal(0, 2), hour=hour, **moved)
        account.settle(now, action)
        after = account.exposure(now, action := account.recovery(now))
        assert after.excess + after.reserve <= reserve + 1e-6
        assert after.reserve <= reserve + 1e-6
        if rng.random() < 0.5:
            action = plant.project(now, Erratic(rng).propose(now)).action
        reserve = account.exposure(now, action).reserve


def worst_share_of_the_stake(overrides, name, duration):
    alone = running_costs(load(overrides, advisors=[]), duration)
    site = load(overrides | {"combiner.probation": False}, advisors=[advisor(name)])
    worst, summary = worst_window(site, alone, duration)
    assert summary["limit_violations"] == 0
    return worst / summary["budget"]["stake"], worst - summary["budget"]["worst_excess"]


@pytest.mark.parametrize("name", ["Hostile", "Empty"])
def test_the_promise_holds_in_every_window_and_the_ledger_is_exact(reserve, name):
    changes = {"simulator.battery": "ideal", "plant.reserve": reserve}
    share, unbooked = worst_share_of_the_stake(changes, name, "20d")
    assert 0.5 < share <= 1
    assert unbooked == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("name", ["Hostile", "Churn"])
def test_it_holds_on_a_battery_that_the_model_gets_wrong(name):
    assert 0.5 < worst_share_of_the_stake({}, name, "20d")[0] <= 1


@pytest.mark.parametrize("name", ["Hostile", "Empty"])
def test_it_holds_through_the_spike_of_april_2022(data, reserve, name):
    spike = {
        "simulator.start": "2022-03-28T00:00",
        "simulator.battery": "ideal",
        "combiner.stake": 7.2,
    }
    changes = cases(data)["home 2022"] | spike | {"plant.reserve": reserve}
    assert 0.1 < worst_share_of_the_stake(changes, name, "12d")[0] <= 1


def test_copying_the_controller_costs_nothing_whatever_the_losses():
    summary = home(["self-consumption"], simulator__battery="real").simulate("14d")
    assert summary["budget"]["worst_excess"] == pytest.approx(0, abs=1e-9)
    assert summary["budget"]["trusted_cost"] == pytest.approx(summary["cost"], rel=0.01)


def test_a_price_outside_its_declared_limits_raises_an_alarm(tmp_path):
    file = price_file(tmp_path / "prices.csv", [0.1, 0.1, 0.9, 0.1, 0.1])
    site = home(plant__price={"file": file, "published": "live"}, plant__price_limits=[0, 0.5])
    assert ["price" in each.alarms for each in records(site, "4h")[0]] == [0, 0, 1, 0]


def test_a_currency_with_no_known_limits_needs_them_declared(tmp_path):
    price = {"file": price_file(tmp_path / "p.csv", [30]), "published": "live", "unit": "JPY/kWh"}
    with pytest.raises(steadyhand.InputError, match=r"needs plant\.price_limits"):
        home(["battery-planner"], plant__price=price)


def test_a_price_file_of_a_few_days_does_not_move_the_stake(tmp_path):
    def stake(prices):
        return home(plant__price=price_file(tmp_path / "p.csv", prices)).plant.terms().stake

    assert stake([0.05] * 48) == stake([0.9] * 48) == pytest.approx(stake([0.25] * 24 * 31))
    assert stake([0.9] * 24 * 31) > stake([0.9] * 48)
