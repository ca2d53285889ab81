"""A network's projection and interlock. Batteries hold 10 kWh and are rated at 5 kW."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadyhand.runtime.spaces import Observation
from tests.loops import site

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


def plant_with(**batteries):
    changes = {f"plant.batteries.{key}": value for key, value in batteries.items()}
    return site("network", {"plant.nodes": 4, "plant.feeder.per_battery": True} | changes).plant


@pytest.mark.parametrize(
    ("percent", "advice", "expected", "reason"),
    [
        ([50] * 4, [1, -1, 0, 0], [1, -1, 0, 0], None),
        ([50] * 4, [np.inf, 1, 0, 0], [0, 1, 0, 0], "the action is not finite"),
        ([np.nan, 50, 50, 50], [1, 1, 0, 0], [0, 1, 0, 0], "a reading is missing"),
        ([np.nan, 50, 50, 50], [0, 1, 0, 0], [0, 1, 0, 0], None),
        ([50] * 4, [7, -7, 0, 0], [5, -5, 0, 0], "an inverter's power"),
        ([91.5, 13.5, 95, 10], [5, -5, 1, -1], [3 / 0.95, -3 * 0.95, 0, 0], "a charge limit"),
        ([50] * 4, [5, 5, -1, 0], [4.41, 4.41, -1, 0], "the feeder's limit"),
        ([50] * 4, [0.5, 0, -4, -4], [0.5, 0, -2.94, -2.94], "the feeder's limit"),
    ],
)
def test_each_limit_takes_no_more_than_it_must_and_is_named(percent, advice, expected, reason):
    limited = FLEET.project(seen(percent), np.array(advice, float))
    assert (limited.action.tolist(), limited.reason) == (pytest.approx(expected), reason)


def test_charging_and_discharging_have_ratings_of_their_own():
    plant = plant_with(max_charge_kw=3)
    now = plant.estimate(None, readings([50] * 4), plant.rest)
    assert plant.project(now, np.array([9.0, -9, 0, 0])).action.tolist() == [3, -5, 0, 0]


def test_other_nodes_are_clipped_to_their_input_limits():
    plant = site("rooms", {"plant.nodes": 2}).plant
    limited = plant.project(plant.imagine(0.0), np.array([1e9, -1e9]))
    assert limited.action.tolist() == [plant.action.high[0], plant.action.low[1]]
    assert limited.reason == "an input limit"
    assert not plant.nodes.passes_a_limit(plant.imagine(1e9))


def test_an_implausible_reading_is_no_reading():
    assert seen([-0.1, 0, 101, 101.1])["silent"].tolist() == [1, 0, 0, 1]
    assert seen([50] * 4, [-15.1, -15, 15, 15.1])["silent"].tolist() == [1, 0, 0, 1]
    both = seen([np.nan, np.nan, 50, 50])
    assert (both["import_room_kw"], both["export_room_kw"]) == (0, 0)


@pytest.mark.parametrize(
    ("percent", "told_kw", "power_kw", "astray"),
    [
        (50, 2, [1.4, 1.5, 2.5, 2.6], [1, 0, 0, 1]),
        (80, 2, [0, 0, 0, 0], [1, 1, 1, 1]),
        (81, 2, [-0.6, 0, 2, 2.6], [1, 0, 0, 1]),
        (10, -2, [0, 0, 0, 0], [1, 1, 1, 1]),
        (9, -2, [-2.6, -2, 0, 0.6], [1, 0, 0, 1]),
    ],
)
def test_only_a_full_or_empty_battery_may_do_less_than_told(percent, told_kw, power_kw, astray):
    now, applied = seen([percent] * 4), np.full(4, float(told_kw))
    for tick in (2, 3):
        now = FLEET.estimate(now, readings([percent] * 4, power_kw, tick), applied)
    assert now["astray_s"].tolist() == [180 * each for each in astray]


def test_a_raise_waits_until_the_lowering_is_both_measured_and_five_seconds_old():
    interlock, now = FLEET.interlock(instant=False), seen([50] * 4)

    def release(second, measured_kw, wish):
        interlock.inspect(readings([50] * 4, measured_kw), second)
        return pytest.approx(interlock.release(now, np.array(wish, float)).tolist())

    room_kw, swapped = 0.99 * 9, [0, 0, 4, 4]
    assert release(0, [0] * 4, [4, 4, 0, 0]) == [4, 4, 0, 0]
    held_back = [0, 0, (room_kw - 8) / 2, (room_kw - 8) / 2]
    assert release(10, [4, 4, 0, 0], swapped) == held_back
    assert release(14, [0] * 4, swapped) == held_back
    assert release(15, [4, 4, 0, 0], swapped) == held_back
    assert release(15, [0] * 4, swapped) == swapped


def test_prompt_batteries_swap_as_soon_as_the_lowering_is_measured():
    interlock, now = FLEET.interlock(instant=True), seen([50] * 4)
    for wish in ([4, 4, 0, 0], [0, 0, 4, 4], [0, 0, 4, 4]):
        interlock.inspect(readings([50] * 4), 0)
        released = interlock.release(now, np.array(wish, float))
    assert released.tolist() == wish


def test_a_silent_battery_and_a_stray_one_both_take_room():
    now = FLEET.estimate(seen([50] * 4), readings([np.nan, 50, 50, 50], [0, 2, 0, 0]), FLEET.rest)
    assert now["import_room_kw"] == pytest.approx(0.98 * 9 - 5 - 2)


@pytest.mark.parametrize(
    ("percent", "within", "beyond"),
    [
        (50, [5.1, 0, 0, 0], [5.11, 0, 0, 0]),
        (50, [-5.1, 0, 0, 0], [-5.11, 0, 0, 0]),
        (95.5, [0.1, -1, 0, 0], [0.11, 0, 0, 0]),
        (9.5, [-0.1, 1, 0, 0], [-0.11, 0, 0, 0]),
        (95, [5, 4, 0, 0], [5, 4.01, 0, 0]),
        (10, [-3, -3, 0, 0], [-3, -3.01, 0, 0]),
    ],
)
def test_measurements_count_as_violations_past_a_meters_error(percent, within, beyond):
    assert not FLEET.nodes.passes_a_limit(readings([percent] * 4, within))
    assert FLEET.nodes.passes_a_limit(readings([percent] * 4, beyond))


def test_in_a_handover_a_silent_battery_counts_at_its_rating_both_ways():
    interlock = FLEET.interlock(instant=False)
    interlock.inspect(readings([np.nan, 50, 50, 50]), 0)
    released = interlock.release(seen([50] * 4), np.array([0, 5.0, -5, 0]))
    assert released == pytest.approx([0, 0.99 * 9 - 5, 5 - 0.99 * 6, 0])
