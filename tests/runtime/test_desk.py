"""Entries are checked against what the plant declares, and lapse when they no longer apply."""

import math

import pytest

import steadyhand
from steadyhand.runtime.desk import Desk, Order
from steadyhand.runtime.spaces import Observation

NOW = 1_800_000_000.0


@pytest.fixture
def garage(template):
    return steadyhand.load(template("garage"), advisors=[]).plant


def reading(garage, tick=0, plugged=1.0, session=7.0):
    vector = garage.readings.missing()
    vector[garage.readings.where["plugged"]] = plugged
    vector[garage.readings.where["session"]] = session
    return Observation(garage.readings, vector, tick, NOW + 300 * tick)


@pytest.mark.parametrize("change", [{"plugged": 0}, {"session": 8}])
def test_a_drivers_entry_outlasts_silence_and_lapses_with_the_car(garage, change):
    desk = Desk(garage)
    desk.submit(Order("app", None, "bay-02", {"requested_kwh": 20, "departure_time": NOW + 7200}))
    observation = garage.estimate(None, desk.fill_in(reading(garage)), garage.safe(None))
    assert observation["stated"].nonzero()[0].tolist() == [1]
    assert (observation["requested_kwh"][1], observation["stay_h"][1]) == (20, 2)
    assert desk.fill_in(reading(garage, 1, math.nan, math.nan))["requested_kwh"][1] == 20
    assert math.isnan(desk.fill_in(reading(garage, 2, **change))["requested_kwh"][1])
    assert math.isnan(desk.fill_in(reading(garage, 3))["requested_kwh"][1])


def test_an_entered_price_overrules_the_tariff_for_two_hours(garage):
    desk = Desk(garage)
    desk.submit(Order("feed", values={"price": 0.2}))
    prices = [
        garage.estimate(None, desk.fill_in(reading(garage, tick)), garage.safe(None))["price"]
        for tick in (0, 24, 25)
    ]
    assert prices == [0.2, 0.2, garage.price_at(NOW + 25 * 300)]


@pytest.mark.parametrize(
    ("part", "values", "complaint"),
    [
        ("bay-01", {"pilot_a": 32}, "cannot be entered"),
        ("bay-1", {"requested_kwh": 5}, "Did you mean bay-"),
        ("bay-01", {"requested_kwh": math.nan}, "from 0 to 2000"),
        ("bay-01", {"requested_kwh": 10**400}, "from 0 to 2000"),
        ("bay-01", {"requested_kwh": True}, "Give a number"),
        ("bay-01", {"requested_kwh": 5, "departure_time": NOW - 1}, "hours from now"),
        ("", {"price": 0.5}, "from 0.06 to 0.27"),
    ],
)
def test_a_mistaken_order_changes_nothing(garage, caplog, part, values, complaint):
    desk, readings = Desk(garage), reading(garage)
    desk.submit(Order("app", None, part, values))
    assert desk.fill_in(readings).vector.tobytes() == readings.vector.tobytes()
    assert not desk.taken
    assert complaint in caplog.text


def test_nothing_can_be_entered_for_an_empty_bay(garage):
    order = Order("app", None, "bay-01", {"requested_kwh": 5})
    [problem] = Desk(garage).check(order, reading(garage, plugged=0))
    assert "only while bay-01 reads plugged" in problem.message
