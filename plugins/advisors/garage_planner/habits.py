"""What past charges say about how long a car will stay and how much it wants.

Drivers tend to state the same figures every day, so an exact match is most likely the same driver,
and counts for far more than a near one. The constants were tuned on Caltech's July 2019.
"""

import numpy as np

from steadyhand.plugins.plants.garage.room import Order
from steadyhand.runtime.spaces import Vector

_NEIGHBOURS = 60
_REMEMBERED = 20_000
_HOUR_SCALE, _STAY_SCALE_H, _LOG_REQUEST_SCALE = 1.0, 1.0, 0.35
_OTHER_REQUEST, _OTHER_STAY = 4.0, 2.0  # squared distances, for figures that are not the very same
_NEED_QUANTILE = 0.65
_LEAST_WANTED_KWH = 2.0  # aiming over finishes cars, and only a full car refunds the budget
_OVERSTAY_H = 2.0


class Habits:
    """Past charges, as rows of: stated or not, arrival hour, stated stay, request, stay, need."""

    def __init__(self, chargers: int) -> None:
        self.rows: Vector = np.empty((0, 6))
        self.neighbours = np.zeros((3, chargers, _NEIGHBOURS))
        """For the car at each charger, the past ones most like it, in order of need."""
        self._stays_h, self._needs_kwh, self._weights = self.neighbours

    def learn(self, rows: Vector) -> None:
        self.rows = np.concatenate([self.rows, rows.reshape(-1, 6)])[-_REMEMBERED:]

    def meet(self, charger: int, stated: float, hour: float, stay_h: float, kwh: float) -> None:
        """Find the past cars most like this one. While they are few, its driver's word fills in."""
        rows = self.rows[self.rows[:, 0] == stated]
        distances = (
            ((rows[:, 1] - hour) / _HOUR_SCALE) ** 2
            + ((rows[:, 2] - stay_h) / _STAY_SCALE_H) ** 2
            + (np.log((rows[:, 3] + 0.01) / (kwh + 0.01)) / _LOG_REQUEST_SCALE) ** 2
            + _OTHER_REQUEST * (abs(rows[:, 3] - kwh) > 0.005)
            + _OTHER_STAY * (abs(rows[:, 2] - stay_h) > 0.1)
        )
        near = distances.argsort(kind="stable")[: min(_NEIGHBOURS, len(rows) // 4)]
        word = np.tile([stay_h, kwh, _OTHER_REQUEST + _OTHER_STAY], (_NEIGHBOURS - near.size, 1))
        found = np.vstack([np.column_stack([rows[near, 4:], distances[near]]), word])
        stays_h, needs_kwh, distances = found[found[:, 1].argsort(kind="stable")].T
        weights = np.exp((distances.min() - distances) / 2)
        self._stays_h[charger], self._needs_kwh[charger] = stays_h, needs_kwh
        self._weights[charger] = weights / weights.mean()

    def survival(self, chargers: Order, parked_h: Vector, ahead_h: Vector) -> Vector:
        """Return, by car and time ahead, the chance that the car is still there."""
        left_h, weights = self._stays_h[chargers] - parked_h[:, None], self._weights[chargers]
        staying = ((left_h[:, None, :] > ahead_h[:, None]) * weights[:, None, :]).sum(axis=2)
        present = ((left_h > 0) * weights).sum(axis=1, keepdims=True)
        # One imagined car that leaves at random keeps an overstayer worth something.
        chances: Vector = (staying + np.exp(-ahead_h / _OVERSTAY_H)) / (present + 1)
        return chances

    def wanted_kwh(self, chargers: Order, delivered_kwh: Vector) -> Vector:
        """Return a high guess at what each car still wants."""
        needs_kwh = self._needs_kwh[chargers]
        below = (self._weights[chargers] * (needs_kwh > delivered_kwh[:, None])).cumsum(axis=1)
        rank = (below < _NEED_QUANTILE * below[:, -1:]).sum(axis=1)
        guess_kwh = needs_kwh[np.arange(len(rank)), rank]
        wanted_kwh: Vector = np.maximum(guess_kwh - delivered_kwh, _LEAST_WANTED_KWH)
        return wanted_kwh

    def under_half(self, chargers: Order, parked_h: Vector, delivered_kwh: Vector) -> Vector:
        """Return the chance that each car has had less than half of what it needs."""
        weights = self._weights[chargers] * (self._stays_h[chargers] > parked_h[:, None])
        lacking = weights * (self._needs_kwh[chargers] > 2 * delivered_kwh[:, None])
        chances: Vector = lacking.sum(axis=1) / (weights.sum(axis=1) + 1e-9)
        return chances
