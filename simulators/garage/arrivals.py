"""Generates the visits to a workplace garage.

The figures are fitted to 3,527 sessions at Caltech's 54 chargers from May to August 2019
(ACN-Data, by Lee, Li and Low; CC BY 4.0), and the number of cars scales with the chargers.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import numpy as np

from steadyhand.plugins.plants.garage.records import Charge
from steadyhand.runtime.spaces import Vector

_WEEKDAY_CARS, _WEEKEND_CARS = 36.1 / 54, 10.0 / 54  # a day, for each charger
_ARRIVALS_BY_HOUR = (
    *(4, 3, 4, 1, 3, 7, 101, 106, 633, 757, 461, 216),
    *(248, 222, 128, 95, 119, 104, 117, 56, 51, 63, 18, 10),
)
_CLAIMED = 0.857
_ARRIVAL_WITH_STAY, _STAY_WITH_ENERGY = -0.4, 0.31
# Quantile functions. The ends are this project's choice, and keep the means near the measured ones.
_SHARES = (0, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99, 1)
_STAY_H = (0.25, 0.87, 1.29, 2.49, 6.05, 8.57, 10.02, 11.58, 20, 40)
_ENERGY_KWH = (0.5, 0.86, 0.92, 2.4, 5.8, 11.48, 17.65, 23.72, 42, 60)
_DELIVERED_OF_REQUESTED = (0.08, 0.13, 0.18, 0.35, 0.55, 0.79, 0.98, 0.99, 1, 1)
_OVERSTAY_H = (-6, -3.08, -1.53, -0.09, 0.88, 3.6, 6.38, 7.83, 15, 30)
_STAY_WITH_OVERSTAY = (
    0.7  # this project's choice: nobody outstays a statement by more than the stay
)


def generate(
    chargers: Sequence[str], start: float, timezone: ZoneInfo, busy: float, rng: np.random.Generator
) -> Iterator[Charge]:
    """Yield visits in order of arrival, for ever, from the midnight before `start`."""
    free_from = np.zeros(len(chargers))
    first_day = datetime.fromtimestamp(start, timezone).date()
    for day in (first_day + timedelta(n) for n in count()):
        midnight = datetime.combine(day, time(), timezone).timestamp()
        rate = _WEEKEND_CARS if day.weekday() >= 5 else _WEEKDAY_CARS
        for hour, stay_h, kwh, stated_h, requested_kwh, claimed in _draw(
            busy * rate * len(chargers), rng
        ):
            arrival = midnight + 3600 * hour
            if (free := np.flatnonzero(free_from <= arrival)).size:
                port = rng.choice(free)
                free_from[port] = departure = arrival + 3600 * stay_h
                stated = (arrival + 3600 * stated_h, requested_kwh) if claimed else (None, None)
                yield Charge(chargers[port], arrival, departure, kwh, *stated)


def _draw(mean_cars: float, rng: np.random.Generator) -> list[list[float]]:
    """Draw one day's cars through a Gaussian copula, in order of arrival."""
    from scipy.special import ndtr

    cars = rng.poisson(mean_cars)

    def alike(other: Vector, correlation: float) -> Vector:
        noise: Vector = np.sqrt(1 - correlation**2) * rng.standard_normal(cars)
        return correlation * other + noise

    arrival = np.sort(rng.standard_normal(cars))
    stay = alike(arrival, _ARRIVAL_WITH_STAY)
    hour_shares = np.cumsum((0, *_ARRIVALS_BY_HOUR)) / sum(_ARRIVALS_BY_HOUR)
    hour = np.interp(ndtr(arrival), hour_shares, np.arange(25))
    stay_h = np.interp(ndtr(stay), _SHARES, _STAY_H)
    kwh = np.interp(ndtr(alike(stay, _STAY_WITH_ENERGY)), _SHARES, _ENERGY_KWH)
    overstay_h = np.interp(ndtr(alike(stay, _STAY_WITH_OVERSTAY)), _SHARES, _OVERSTAY_H)
    stated_h = np.maximum(stay_h - overstay_h, 0.5)
    requested_kwh = np.minimum(
        kwh / np.interp(rng.random(cars), _SHARES, _DELIVERED_OF_REQUESTED), 100
    )
    claimed = rng.random(cars) < _CLAIMED
    rows: list[list[float]] = np.array(
        [hour, stay_h, kwh, stated_h, requested_kwh, claimed]
    ).T.tolist()
    return rows
