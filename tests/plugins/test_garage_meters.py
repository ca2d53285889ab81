import numpy as np
import pytest

from tests.garages import charger, garage, observe


def metered(includes_chargers=True, circuit="main", **more):
    meter = {"circuit": circuit, "includes_chargers": includes_chargers}
    return garage(plant__meters={"grid": meter}, **more)


def shows(amperes):
    return {f"meter_l{n}_a": amperes for n in "123"} | {"meter_age_s": 0}


def draws(amperes):
    return {f"current_l{n}_a": amperes for n in "123"}


def allowed(plant, observation):
    return plant.project(observation, plant.action.high).action


@pytest.mark.parametrize("includes_chargers", [True, False])
@pytest.mark.parametrize("period", ["500ms", "10s", "5min"])
def test_chargers_take_what_other_load_leaves_and_do_not_swing(includes_chargers, period):
    site = metered(includes_chargers, chargers=2, site__period=period)
    with site.open() as session:
        for other_a in (0, 12, 3, 19):
            session.simulator.set_other_load("main", other_a)
            for _ in range(60):
                session.step()
            violations = session.simulator.breakers.violations
            assert {session.step().action.sum() for _ in range(200)} == {32 - other_a}
            assert session.simulator.breakers.violations == violations


def test_other_load_on_one_line_leaves_a_car_on_another_alone():
    chargers = [charger(lines="L1-N"), charger(lines="L3-N")]
    site = metered(chargers=chargers, simulator__other_load_a={"main": [0, 0, 30]})
    with site.open() as session:
        assert [session.step() for _ in range(20)][-1].applied.tolist() == [32, 0]


def test_other_load_on_a_branch_also_loads_the_circuits_above():
    site = metered(
        False,
        "kitchen",
        chargers=1,
        plant__circuits__kitchen={"parent": "main", "limit_a": 25},
        simulator__other_load_a={"kitchen": 20},
    )
    with site.open() as session:
        assert [session.step() for _ in range(20)][-1].applied.tolist() == [12]
        assert session.summary()["limit_violations"] == 0


def test_a_lost_meter_means_the_fallback_for_its_circuit_alone():
    chargers = [charger(fallback_a=6), charger("annex")]
    plant = metered(chargers=chargers, plant__circuits__annex={"limit_a": 16}).plant
    seen = observe(plant, **shows(0))
    assert allowed(plant, seen).tolist() == [32, 16]
    lost = observe(plant, seen, **shows(np.nan))
    assert allowed(plant, lost).tolist() == [6, 16]
    assert list(plant.alarms(lost)) == ["grid"]


def test_a_meter_that_refreshes_once_a_minute_is_acted_on_once():
    plant = metered(chargers=1, site__period="10s").plant
    seen, pilots = observe(plant, **shows(10), **draws(0)), []
    for tick in range(1, 60):
        pilots.append(pilot := allowed(plant, seen)[0])
        shown = 10 if tick < 6 else 10 + pilots[tick // 6 * 6 - 1]
        seen = observe(plant, seen, pilot, **shows(shown), **draws(pilot))
    assert set(pilots) == {22}


def test_a_meter_that_trails_the_chargers_by_two_seconds_causes_no_overshoot():
    plant = metered(chargers=2, site__period="500ms").plant
    seen, drawn = observe(plant, **shows(10), **draws(0)), [0.0] * 4
    for tick in range(1, 100):
        pilots = allowed(plant, seen)
        drawn.append(pilots.sum())
        noise_a = -0.01 * (tick % 2)
        seen = observe(plant, seen, pilots, **shows(10 + drawn[-5] + noise_a), **draws(pilots))
    assert set(drawn[4:]) == {22}


def test_a_frozen_meter_is_noticed():
    plant = metered(chargers=1, site__period="10s").plant
    seen = observe(plant, **shows(10), **draws(0))
    for _ in range(20):
        pilot = allowed(plant, seen)[0]
        assert pilot <= 22
        seen = observe(plant, seen, pilot, **shows(10), **draws(pilot))
    assert allowed(plant, seen) == 0
    assert "frozen" in plant.alarms(seen)["grid"]
