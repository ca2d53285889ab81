"""The garage's interlock and meters, with chargers that take seconds to read and to command."""

import numpy as np

from tests.garages import garage, observe, readings

METER = {"grid": {"circuit": "main", "includes_chargers": True}}


def currents(*amperes):
    return {f"current_l{n}_a": amperes for n in "123"}


def meter(amperes):
    return {f"meter_l{n}_a": amperes for n in "123"} | {"meter_age_s": 0}


def test_a_late_read_back_frees_no_room_before_the_car_has_followed():
    plant = garage(2).plant
    interlock, observation = plant.interlock(instant=False), observe(plant)

    def second_pilot(now_s, action, held_a, drawn_a):
        seen = readings(plant, now_s, pilot_a=[held_a, 15], age_s=0, **currents(drawn_a, 15))
        interlock.inspect(seen, now_s)
        return interlock.release(observation, np.array(action, dtype=float))[1]

    assert second_pilot(0, [17, 15], 17, 17) == 15
    assert second_pilot(10, [16, 16], 17, 17) == 15
    assert second_pilot(16, [16, 16], 16, 17) == 15  # within a meter's error, and yet not there
    assert second_pilot(17, [16, 16], 16, 16) == 16


def other_loads(steps):
    plant, observation, estimates = garage(1, plant__meters=METER).plant, None, []
    for fields in steps:
        observation = observe(plant, observation, **fields)
        estimates.append(observation["other_a"][0])
    return estimates


def test_a_charger_that_is_slow_to_report_a_drop_hides_no_other_load():
    slow = {"pilot_a": 16, "age_s": 5}
    steps = [slow | currents(16) | meter(24)] * 3 + [slow | currents(16) | meter(8)] * 5
    assert set(other_loads([*steps, slow | currents(0) | meter(8.01)])) <= {8, 8.25}


def test_a_current_frozen_above_its_pilot_hides_no_other_load():
    steps = [{"pilot_a": 16} | currents(16) | meter(24)] * 3
    assert set(other_loads(steps + [{"pilot_a": 0} | currents(16) | meter(8)] * 30)) == {8}


def test_a_real_fall_in_other_load_is_taken_once_it_has_lasted():
    slow = {"pilot_a": 16, "age_s": 5} | currents(16)
    assert other_loads([slow | meter(24)] * 3 + [slow | meter(18)] * 11)[-1] == 2
