import numpy as np
import pytest

from tests.garages import garage, observe


def drive(plant, draws, ticks, seen=None):
    """Offer all that fits; `draws` gives the cars' currents from their pilots."""
    seen = seen or observe(plant)
    for _ in range(ticks):
        pilots = plant.project(seen, plant.action.high).action
        seen = observe(plant, seen, pilots, current_l1_a=draws(pilots))
    return seen, pilots.tolist()


def test_pilot_that_a_car_leaves_unused_goes_to_others_and_comes_back():
    plant = garage(2, site__period="10s").plant
    seen, pilots = drive(plant, lambda pilots: np.minimum(pilots, [8, 32]), 10)
    assert pilots == [9, 23]
    assert drive(plant, lambda pilots: pilots, 3, seen)[1] == [16, 16]


def test_a_car_that_always_draws_a_little_less_is_not_followed_down():
    plant = garage(1, site__period="10s").plant
    assert drive(plant, lambda pilots: pilots - 2.5, 100)[1] == [32]


def test_a_car_that_is_slow_to_wake_is_not_taken_for_full():
    seen, _ = drive(garage(1, site__period="10s").plant, np.zeros_like, 4)
    assert seen["wanting"] == [1]


def test_a_car_on_a_timer_keeps_a_spare_pilot_and_is_served_once_it_starts():
    plant = garage(2, limit_a=40, site__period="10s").plant
    seen, pilots = drive(plant, lambda pilots: pilots * [0, 1], 10)
    assert (seen["wanting"].tolist(), pilots) == ([0, 1], [6, 32])
    assert drive(plant, lambda pilots: pilots, 3, seen)[1] == [20, 20]


def test_a_missing_current_is_not_zero():
    seen, pilots = drive(garage(1, site__period="10s").plant, lambda _: np.nan, 36)
    assert pilots == [32]
    assert seen["delivered_kwh"] == pytest.approx([3 * 0.23 * 32 * 0.1], rel=0.03)


@pytest.mark.parametrize("glitch_kwh", [0.0, 4e6, np.nan])
def test_an_energy_counter_that_restarts_or_jumps_books_only_what_flowed(glitch_kwh):
    plant = garage(1, site__period="1h").plant
    seen = None
    for counted_kwh in (100, 106.9, glitch_kwh, 120.7, 127.6):
        currents = {f"current_l{n}_a": 10 for n in "123"}
        seen = observe(plant, seen, 10, energy_kwh=counted_kwh, **currents)
    assert seen["delivered_kwh"] == pytest.approx([4 * 6.9])


def test_a_single_phase_car_on_a_three_phase_charger_is_noticed():
    plant = garage(1).plant
    seen = observe(plant, observe(plant), 16, current_l1_a=16, current_l2_a=0, current_l3_a=0.1)
    assert seen["kw_per_a"] == pytest.approx([0.23])


def test_a_swap_between_two_ticks_is_a_new_car():
    plant = garage(1, site__period="1h").plant
    first = observe(plant, session=7, energy_kwh=0, departure_time=7200, requested_kwh=30)
    assert (first["stated"], first["stay_h"], first["requested_kwh"]) == (1, 2, 30)
    second = observe(plant, first, 16, session=8, energy_kwh=5)
    assert (second["visit"], second["delivered_kwh"], second["last_kwh"]) == (2, 0, 5)
    assert (second["stated"], second["stay_h"], second["requested_kwh"]) == (0, 6, 10)


def test_an_unreachable_charger_keeps_its_car_and_gets_its_fallback():
    plant = garage(2, fallback_a=6).plant
    seen = observe(plant, observe(plant), plugged=[np.nan, 1], stuck_a=[20, 0])
    assert seen["plugged"].tolist() == [1, 1]
    assert plant.project(seen, plant.action.high).action.tolist() == [6, 12]
    assert "unreachable" in plant.alarms(seen)["bay-1"]
