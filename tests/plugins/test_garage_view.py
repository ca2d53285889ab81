import math

import numpy as np
import pytest

from tests.garages import charger, garage, observe, readings

NAN = math.nan


def look(plant, applied=16.0, **fields):
    observation = observe(plant, observe(plant, **fields), applied, **fields)
    return plant.view(), readings(plant, 1, **fields), observation


def test_loads_add_as_phasors():
    """Equal currents across L1-L2 and L3-L1 put √3 times as much on L1."""
    plant = garage([charger(lines="L1-L2"), charger(lines="L3-L1")]).plant
    view, *seen = look(plant, current_l1_a=10)
    loads = {load.name: (load.value, load.limit) for load in view.loads(*seen)}
    assert loads["main L1"] == pytest.approx((10 * math.sqrt(3), 32))
    assert loads["main L2"] == pytest.approx((10, 32))


def test_an_unmeasured_car_counts_as_its_pilot():
    view, *seen = look(garage(1).plant, applied=16)
    assert [load.value for load in view.loads(*seen)] == pytest.approx([16, 16, 16])


def test_each_charger_has_a_state():
    view, _, observation = look(garage(3).plant, plugged=[1, 0, NAN])
    assert list(view.states(observation).values()) == ["charging", "free", "unreachable"]


def test_an_assumed_need_is_not_shown_as_the_drivers():
    view, *seen = look(garage(3).plant, plugged=[1, 1, 0], requested_kwh=[20, NAN, 5])
    np.testing.assert_equal(view.value("requested_kwh", *seen), [20, NAN, NAN])
