"""The garage's projection by example, and its fast filling against a slow and plain one."""

import math

import numpy as np
import pytest

from steadyhand import InputError, Observation
from steadyhand.plugins.plants.garage.room import Room
from tests.garages import charger, garage, observe

ROOT_3 = math.sqrt(3)
ACROSS_A = [10 / ROOT_3, 20 / ROOT_3, 10 / ROOT_3]  # of 20 A from L1 to L2, at a ratio of 2
SUPPLY = {"main": {"limit_a": 1000}}


def project(plant, wish, **fields):
    """Project at an observation that has these fields."""
    vector = observe(plant).vector.copy()
    for name, value in fields.items():
        vector[plant.observation.where[name]] = value
    limited = plant.project(Observation(plant.observation, vector, 0, 0), np.array(wish, float))
    return limited.action.tolist(), limited.reason


@pytest.mark.parametrize(
    ("lines", "loads_a"),
    [
        ("L1-L2-L3", [20 / 2] * 3 + [20] * 3 + [20 / 2] * 3),
        ("L1-L2", [*ACROSS_A, 20, 20, *ACROSS_A]),
    ],
)
def test_a_transformer_divides_current_by_its_ratio(lines, loads_a):
    low = {"parent": "main", "transformer_kva": 6.9, "voltage_ratio": 2}
    circuits = SUPPLY | {"low": low}
    limits = garage([charger("low", lines)], plant__circuits=circuits).plant.limits
    currents_a = np.array([[20, 20, 20] if len(lines) > 5 else [20, 0, 0]])
    assert [limit.name for limit in limits[-3:]] == [f"low primary L{n}" for n in "123"]
    assert [limit.carried(currents_a) for limit in limits] == pytest.approx(loads_a)
    assert {limit.name: limit.rating for limit in limits if limit.name.endswith("L1")} == (
        pytest.approx({"main L1": 1000, "low L1": 10, "low primary L1": 5})
    )


@pytest.mark.parametrize(
    ("lines", "volts"), [("L2-N", 230), ("L1-L2", 230 * ROOT_3), ("L1-L2-L3", 690)]
)
def test_the_cap_counts_the_voltage_across_each_terminal(lines, volts):
    for share, pilot_a in ((1, 20), (0.9999, 19)):
        plant = garage([charger(lines=lines)], plant__cap_kw=share * 20 * volts / 1000).plant
        assert project(plant, [32])[0] == [pilot_a]


def test_fallbacks_may_fill_a_limit_and_the_worst_line_that_they_overload_is_named():
    garage(4, fallback_a=8)
    with pytest.raises(InputError, match=r"circuits.main: .* main L1 carries 32 A, over its 30 A"):
        garage(4, [30, 31, 31], fallback_a=8)
    with pytest.raises(InputError, match=r"cap_kw: .* the cap carries 4.14 kW, over its 4 kW"):
        garage(1, fallback_a=6, plant__cap_kw=4)


def test_what_a_lone_car_gets_depends_on_its_own_circuit():
    circuits = {"main": {"limit_a": 12}, "wide": {"limit_a": 30}}
    plant = garage(
        [charger(c, fallback_a=6) for c in 2 * [*circuits]], plant__circuits=circuits
    ).plant
    assert plant._alone_a(plant.safe(None)).tolist() == [6, 24, 6, 24]


def test_a_meter_that_sees_all_hides_only_the_meters_below_it():
    circuits = SUPPLY | {name: {"parent": "main", "limit_a": 50} for name in ("left", "right")}
    meters = {
        f"m-{name}": {"circuit": name, "includes_chargers": name == "main"}
        for name in ("left", "main", "right")
    }
    site = garage(
        [charger("left"), charger("right")],
        plant__circuits=circuits,
        plant__meters=meters,
        plant__cap_kw=9,
    )
    seen_by = {
        limit.name: limit.metered.reshape(3, 3)[:, 0].tolist() for limit in site.plant.limits
    }
    assert [seen_by[name] for name in ("left L1", "main L1", "right L1")] == np.eye(3).tolist()


def test_currents_are_rounded_to_each_chargers_own_pilots():
    grid = garage([charger(lines="L1-N", steps_a=[8, 16]), charger(lines="L1-N")], 100).plant.grid
    currents_a = [np.full(2, each) for each in (0, 7.5, 8 - 1e-9, 8 + 1e-9, 40)]
    assert [grid.round_down(a).tolist() for a in currents_a] == [
        [0, 0],
        [0, 7],
        [8, 8],
        [8, 8],
        [16, 32],
    ]
    assert [grid.round_up(a).tolist() for a in currents_a] == [
        [0, 0],
        [8, 8],
        [8, 8],
        [8, 8],
        [16, 32],
    ]


def served(grid, room, base, wanted, order):
    pilots = base.copy()
    for port in order:
        for step_a in grid.pilots_a[port]:
            raised = np.where(np.arange(base.size) == port, step_a, pilots)
            if base[port] < step_a <= wanted[port] and room.fits(raised):
                pilots = raised
    return pilots


@pytest.mark.parametrize("seed", range(12))
def test_filling_is_the_same_as_trying_every_step_in_turn(seed):
    rng = np.random.default_rng(seed)
    steps = [{}, {}, {"steps_a": [8, 16, 24, 32]}]
    lines = rng.choice(["L1-N", "L2-N", "L1-L2", "L1-L2-L3"], 5)
    grid = garage(
        [charger(lines=str(each), **rng.choice(steps)) for each in lines], 14 + 7 * seed
    ).plant.grid
    room = Room(grid, np.array([0, 0, 0, 0, 6.0]), np.ones(len(grid.shares)))
    base, wanted = (
        grid.round_down(np.array([0, 8.0, 0, 0, 0])),
        grid.round_down(rng.uniform(12, 40, 5)),
    )
    order = rng.permutation(5)
    assert (
        room.serve(base, wanted, order).tolist() == served(grid, room, base, wanted, order).tolist()
    )
    pilots = base
    for level_a in range(6, 33):
        level = np.maximum(grid.round_down(np.full(5, level_a)), grid.least_a)
        pilots = served(grid, room, pilots, np.minimum(level, wanted), order)
    assert room.share(base, wanted, order).tolist() == pilots.tolist()


def test_sharing_goes_on_step_by_step_after_one_line_is_full():
    plant = garage([charger(lines=line) for line in ("L1", "L1", "L2", "L2")], [21, 24, 24]).plant
    assert project(plant, [32] * 4)[0] == [11, 10, 12, 12]


def test_a_charger_whose_advice_is_not_finite_is_paused_alone():
    wish = [math.nan, 16, math.inf]
    assert project(garage(3).plant, wish) == ([0, 16, 0], "the action is not finite")


@pytest.mark.parametrize(
    ("wish", "fields", "pilots", "overruled"),
    [
        ([0, 0], {"floor_a": [6, 0]}, [6, 0], True),
        ([6, 0], {"ceiling_a": 0}, [0, 0], True),
        ([6, 0], {}, [6, 0], False),
        ([0, 0], {}, [0, 0], False),
        ([0, 6], {"ceiling_a": 0}, [0, 0], False),
        ([6, 0], {"ceiling_a": 0, "wanting": 0, "plugged": 0}, [0, 0], False),
    ],
)
def test_a_minimum_time_is_the_reason_only_where_it_overrules(wish, fields, pilots, overruled):
    reason = "a minimum on or off time" if overruled else None
    assert project(garage(2).plant, wish, locked_s=[9, 0], **fields) == (pilots, reason)


def test_when_room_is_short_a_car_that_charges_goes_before_those_that_wait():
    plant = garage(3, limit_a=10).plant
    for pilots in 10 * np.eye(3):
        assert project(plant, [32] * 3, pilot_a=pilots)[0] == pilots.tolist()


def test_those_that_wait_keep_the_order_of_the_queue():
    plant = garage(40, limit_a=6 * 20).plant
    pilots, _ = project(plant, [6] * 40, pilot_a=np.arange(40) < 5)
    waiting = [port for port in plant.queue(observe(plant)) if port >= 5]
    assert set(np.flatnonzero(pilots)) == {*range(5), *waiting[:15]}


@pytest.mark.parametrize(
    ("wish_a", "fault", "pilots"),
    [(20, 0, [20, 6, 6]), (20, [0, 1, 0], [20, 0, 6]), (27, 0, [27, 0, 0])],
)
def test_a_car_that_seems_full_is_offered_the_least_pilot_from_what_is_left(wish_a, fault, pilots):
    assert project(garage(3).plant, [wish_a, 0, 0], wanting=[1, 0, 0], fault=fault)[0] == pilots
