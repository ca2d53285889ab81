"""Hard limits, as properties over random garages, judged by the simulator's true phasors."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadyhand import InputError, Observation
from steadyhand.simulators.garage.breakers import Breakers
from tests.garages import charger, garage, observe

LINES = ["L1-N", "L2-N", "L3-N", "L1-L2", "L2-L3", "L3-L1", "L2-L1", "L1-L2-L3", "L3-L1-L2"]


@st.composite
def garages(draw):
    circuits = {}
    for number in range(draw(st.integers(1, 4))):
        limit = draw(
            st.fixed_dictionaries({"limit_a": st.lists(st.integers(8, 90), min_size=3, max_size=3)})
            | st.fixed_dictionaries(
                {"transformer_kva": st.integers(5, 50), "voltage_ratio": st.sampled_from([1, 2.3])}
            )
        )
        parent = draw(st.sampled_from([None, *circuits]))
        circuits[f"c{number}"] = limit | ({"parent": parent} if parent else {})
    one = st.builds(
        charger,
        st.sampled_from(list(circuits)),
        st.sampled_from(LINES),
        steps_a=st.sampled_from([list(range(6, 33)), [8, 16, 24, 32], [6.5, 13]]),
    )
    cap = draw(st.sampled_from([{}, {"plant__cap_kw": 11}]))
    return garage(
        draw(st.lists(one, min_size=1, max_size=12)), plant__circuits=circuits, **cap
    ).plant


def advice_for(plant):
    count = len(plant.chargers)
    return st.lists(st.floats() | st.floats(0, 40), min_size=count, max_size=count).map(np.array)


@given(garages(), st.data())
def test_any_advice_is_safe_however_much_less_each_car_draws_on_each_phase(plant, data):
    seen = observe(plant)
    pilots = plant.project(seen, data.draw(advice_for(plant))).action
    breakers, rng = Breakers(plant.settings), np.random.default_rng(0)
    for keep in (1, 0.9, 0.7, 0.5, 0.5, 0.3):
        breakers.judge(pilots * (breakers.kv > 0) * (rng.random(breakers.kv.shape) <= keep))
    assert breakers.violations == 0
    for pilot, each in zip(pilots, plant.settings.chargers.values(), strict=True):
        assert pilot in (0, *each.steps_a)
    again = plant.project(seen, pilots)
    assert (again.action.tolist(), again.reason) == (pilots.tolist(), None)


@given(garages())
def test_sharing_leaves_no_step_that_would_still_fit(plant):
    seen = observe(plant)
    pilots = plant.project(seen, plant.action.high).action
    for port in np.flatnonzero(pilots < plant.action.high):
        raised = pilots.copy()
        raised[port] = plant.grid.round_up(pilots + 0.1)[port]
        assert not plant.room(seen).fits(raised)


@pytest.mark.parametrize(
    ("lines", "circuit", "each_a"),
    [
        (["L1-L2"] * 2, {"limit_a": 40}, 20),
        (["L1-N", "L2-N", "L3-N"], {"limit_a": 20}, 20),
        # A balanced delta puts √3 times each current on a line.
        (["L1-L2", "L2-L3", "L3-L1"], {"limit_a": 20.1 * math.sqrt(3)}, 20),
        # 13.8 kVA at 230 V is 20 A a line. A lone line-to-line load puts 2/√3 of it on one primary.
        (["L1-L2-L3"], {"transformer_kva": 13.8}, 20),
        (["L1-L2"], {"transformer_kva": 13.8}, math.floor(20 * math.sqrt(3) / 2)),
    ],
)
def test_limits_match_the_closed_forms(lines, circuit, each_a):
    plant = garage([charger(lines=each) for each in lines], plant__circuits__main=circuit).plant
    assert set(plant.project(observe(plant), plant.action.high).action) == {each_a}
    breakers = Breakers(plant.settings)
    breakers.judge(each_a * (breakers.kv > 0))
    assert breakers.violations == 0
    breakers.judge((each_a + 1) * (breakers.kv > 0))
    assert breakers.violations == 1


def test_the_cap_counts_three_phases():
    plant = garage(1, plant__cap_kw=6.9).plant
    assert plant.project(observe(plant), plant.action.high).action == [10]


def test_cars_are_throttled_before_any_is_paused():
    plant = garage(3, limit_a=35).plant
    limited = plant.project(observe(plant), np.array([16.0, 16, 16]))
    assert sorted(limited.action) == [11, 12, 12]
    assert limited.reason == "a circuit's limit"


def test_every_charger_counts_at_its_fallback_even_with_no_car():
    site = garage(4, fallback_a=6)
    alone = observe(site.plant, plugged=[1, 0, 0, 0])
    assert site.plant.project(alone, site.plant.action.high).action.tolist() == [14, 0, 0, 0]
    assert any("gets 14 A" in line and "32 A" in line for line in site.check())


def test_fallbacks_that_would_overload_a_circuit_are_refused():
    with pytest.raises(InputError, match=r"circuits.main: .* 36 A, over its 32 A"):
        garage(6, fallback_a=6)


def test_a_larger_fallback_in_the_charger_is_counted_and_raises_an_alarm():
    plant = garage(2, fallback_a=6).plant
    seen = observe(plant, plugged=[1, 0], fallback_a=[6, 16])
    assert plant.project(seen, plant.action.high).action.tolist() == [16, 0]
    assert list(plant.alarms(seen)) == ["bay-2"]


def test_minimum_on_and_off_times_hold_against_advice():
    plant = garage(1, plant__min_on="30s", plant__min_off="50s").plant
    seen, pilots = observe(plant), []
    for _ in range(160):
        contrary = np.array([0.0 if pilots and pilots[-1] else 16.0])
        pilots.append(plant.project(seen, contrary).action[0])
        seen = observe(plant, seen, pilots[-1])
    assert [pilot > 0 for pilot in pilots] == ([True] * 30 + [False] * 50) * 2


@given(garages(), st.data())
def test_whatever_chargers_report_the_observation_is_finite_and_projection_ends(plant, data):
    seen, applied = None, plant.safe(None)
    wild = st.sampled_from([np.nan, 0.0, 1.0, -5.0, 16.0, 1e9])
    for _ in range(4):
        fields = {field.name: data.draw(wild) for field in plant.readings.fields}
        seen = observe(plant, seen, applied, 100, **fields)
        assert np.isfinite(seen.vector).all()
        applied = plant.project(seen, plant.action.high).action
        assert plant.room(seen).fits(applied)
        assert plant.project(seen, applied).action.tolist() == applied.tolist()


def test_remembered_answers_do_not_pile_up():
    plant, rng = garage(12).plant, np.random.default_rng(0)
    seen = observe(plant)
    for _ in range(1000):
        plant.project(seen, rng.uniform(0, 32, 12))
    assert len(plant.grid.answers) < 300


def test_the_safe_action_overrules_the_minimum_on_time():
    plant = garage(1).plant
    started = observe(plant, observe(plant), 16)
    assert plant.project(started, np.zeros(1)).action == [6]
    assert plant.project(started, plant.safe(started)).action == [0]


def test_an_unknown_headroom_leaves_no_room():
    plant = garage().plant
    vector = observe(plant).vector.copy()
    vector[plant.observation.where["headroom"]] = np.nan
    unknown = Observation(plant.observation, vector, 0, 0.0)
    assert not plant.project(unknown, plant.action.high).action.any()
