"""Where the battery's projection ends, worked out by hand.

It stores 10 kWh, between 1.5 and 9 inside its margins, with 80% in and 90% out. A tick is 6 min.
"""

import math

import numpy as np
import pytest

from tests.batteries import home, seen

CHARGE, GRID, INVERTER = "a charge limit", "a grid limit", "the inverter's power"
SETTINGS = {
    "min_charge": 0.12,
    "max_charge": 0.93,
    "charge_efficiency": 0.8,
    "discharge_efficiency": 0.9,
    "max_charge_kw": 5,
    "max_discharge_kw": 4,
    "import_limit_kw": 7,
    "export_limit_kw": 6,
}


@pytest.fixture
def plant():
    return home(site__period="6min", **{f"plant__{k}": v for k, v in SETTINGS.items()}).plant


@pytest.mark.parametrize(
    ("percent", "net_kw", "wish_kw", "power_kw", "reason"),
    [
        (50, 0, 5, 5, None),
        (50, 0, 5 + 1e-7, 5, None),
        (50, 0, 5.1, 5, INVERTER),
        (50, 0, -9, -4, INVERTER),
        (50, 3, 5, 4, GRID),
        (50, -3, -4, -3, GRID),
        (50, 3, 4, 4, None),
        (88, 0, 5, 0.2 / 0.8 / 0.1, CHARGE),
        (17, 0, -4, -0.2 * 0.9 / 0.1, CHARGE),
        # A charge that has strayed is brought back over a quarter of an hour.
        (10, 0, 0, 0.5 / 0.8 / 0.25, CHARGE),
        (95, 0, 0, -0.5 * 0.9 / 0.25, CHARGE),
        # That gives way to the grid's limit, which gives way to the battery's own.
        (10, 6.5, 0, 0.5, GRID),
        (95, -5.5, 0, -0.5, GRID),
        (10, 9, -1, 0, CHARGE),
        (95, -9, 1, 0, CHARGE),
        (50, 12, 0, -4, INVERTER),
        (50, 0, math.nan, 0, "the action is not finite"),
        (50, 9, math.inf, -2, "the action is not finite"),
        (math.nan, 0, 3, 0, "a reading is missing"),
        (50, math.nan, 3, 0, "a reading is missing"),
    ],
)
def test_the_nearest_feasible_power_and_the_limit_that_bit(
    plant, percent, net_kw, wish_kw, power_kw, reason
):
    limited = plant.project(seen(plant, percent, net_kw), np.array([wish_kw], float))
    assert (limited.action.tolist(), limited.reason) == ([pytest.approx(power_kw)], reason)
