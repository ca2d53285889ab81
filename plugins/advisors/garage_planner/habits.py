"""What past charges say about how long a car will stay and how much it wants."""

import numpy as np

from steadyhand.plugins.plants.garage.room import Order
from steadyhand.runtime.spaces import Vector

_NEIGHBOURS = 60
_REMEMBERED = 20_000
_SCALES = np.array([1.5, 1.5, 0.35])  # arrival hour, stated hours, ln(request)
_NEED_QUANTILE = 0.8
_LEAST_WANTED_KWH = 2.0  # aiming over finishes cars, and only a full car refunds the budget
_OVERSTAY_H = 2.0


class Habits:
    """Past charges, as rows of: stated or not, arrival hour, stated stay, request, stay, need."""

    def __init__(self, chargers: int) -> None:
        self.rows: Vector = np.empty((0, 6))
        self._stays_h = np.full((chargers, _NEIGHBOURS), -1.0)
        self._needs_kwh = np.full((chargers, _NEIGHBOURS), -1.0)

    def learn(self, rows: Vector) -> None:
        self.rows = np.concatenate([self.rows, rows.reshape(-1, 6)])[-_REMEMBERED:]

    def meet(self, charger: int, stated: float, hour: float, stay_h: float, kwh: float) -> None:
        """Find the past cars most like this one. While they are few, its driver's word fills in."""
        rows = self.rows[self.rows[:, 0] == stated]
        distances = (
            ((rows[:, 1] - hour) / _SCALES[0]) ** 2
            + ((rows[:, 2] - stay_h) / _SCALES[1]) ** 2
            + (np.log((rows[:, 3] + 0.01) / (kwh + 0.01)) / _SCALES[2]) ** 2
        )
        count = min(_NEIGHBOURS, len(rows) // 4)
        near = rows[np.argpartition(distances, count)[:count]] if count else rows[:0]
        padding = _NEIGHBOURS - count
        self._stays_h[charger] = np.append(near[:, 4], np.full(padding, stay_h))
        self._needs_kwh[charger] = np.sort(np.append(near[:, 5], np.full(padding, kwh)))

    def survival(self, chargers: Order, parked_h: Vector, ahead_h: Vector) -> Vector:
        """Return, by car and time ahead, the chance that the car is still there."""
        left_h = self._stays_h[chargers] - parked_h[:, None]
        staying = (left_h[:, None, :] > ahead_h[:, None]).sum(axis=2)
        # One imagined car that leaves at random keeps an overstayer worth something.
        chances: Vector = (staying + np.exp(-ahead_h / _OVERSTAY_H)) / (
            (left_h > 0).sum(axis=1)[:, None] + 1
        )
        return chances

    def wanted_kwh(self, chargers: Order, delivered_kwh: Vector) -> Vector:
        """Return a high guess at what each car still wants."""
        needs_kwh = self._needs_kwh[chargers]
        met = (needs_kwh <= delivered_kwh[:, None]).sum(axis=1)
        rank = (met + _NEED_QUANTILE * (_NEIGHBOURS - 1 - met)).round().astype(int)
        guess_kwh = needs_kwh[np.arange(len(rank)), rank.clip(0, _NEIGHBOURS - 1)]
        wanted_kwh: Vector = np.maximum(guess_kwh - delivered_kwh, _LEAST_WANTED_KWH)
        return wanted_kwh
