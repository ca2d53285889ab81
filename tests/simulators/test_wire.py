"""A simulation is the same over the wire as without it."""

import pytest

import steadyhand
from tests.garages import charger, garage


@pytest.mark.parametrize("advisors", [[], None], ids=["fair share", "planner"])
def test_a_day_with_ideal_cars_costs_the_same_over_the_wire(template, advisors):
    overrides = {"simulator.cars": "ideal", "site.period": "10min"}
    site = steadyhand.load(template("garage"), overrides, advisors=advisors)
    direct, wired = site.simulate("1d"), site.simulate("1d", wire=True)
    assert direct["plant"]["delivered_kwh"] > 100
    assert wired["cost"] == pytest.approx(direct["cost"], rel=1e-6)
    assert wired["limit_violations"] == 0


def test_a_seed_gives_one_result_over_the_wire():
    site = garage(3, simulator__parked=0, simulator__busy=5, site__period="1min")
    first, second = (site.simulate("2h", wire=True) for _ in range(2))
    assert first["cost"] == second["cost"] > 0


def test_a_watchdog_shorter_than_the_period_is_fed_between_ticks():
    devices = {"bay-1": {"profile": "alfen-eve", "at": "tcp://127.0.0.1", "watchdog": "30s"}}
    site = garage([charger()], site__period="5min", simulator__cars="ideal", devices=devices)
    delivered_kwh = site.simulate("1h", wire=True)["plant"]["delivered_kwh"]
    assert delivered_kwh == pytest.approx(3 * 230 * 32 / 1000)
