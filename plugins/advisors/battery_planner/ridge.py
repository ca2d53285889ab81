"""A forecast that is learnt online: one ridge regression for each hour ahead.

Its inputs are the two latest values for the target's hour of the day, that hour a week earlier and
its mean over seven days; the values now, an hour ago and a day ago, and the last day's mean; and
the target's hour and weekday. Only sums of products are kept, so memory does not grow.
"""

import math

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.battery.forecasts import DAY, Persistence
from steadyhand.runtime.spaces import Vector

_WEEK = 7 * DAY
_LAGGED = 8
_INPUTS = _LAGGED + DAY + 7
_PENALTY = 10.0
_FIRST_FIT_HOURS = 14 * DAY
_CALIBRATION_DAYS = 28
_COVERAGE = 0.7


class Ridge(Persistence):
    kept = (*Persistence.kept, "_gram", "_moments", "_weights")
    remembered_hours = (_CALIBRATION_DAYS + 5) * DAY

    def __init__(self, leads: int) -> None:
        super().__init__(leads)
        self._gram: Vector = np.zeros((leads, _INPUTS, _INPUTS))
        self._moments: Vector = np.zeros((leads, _INPUTS))
        self._weights: Vector | None = None

    def forecast(self) -> Vector:
        forecast = super().forecast()
        if self._weights is not None:
            inputs = self._inputs(np.array([self.past.size - 1]))[:, 0]
            forecast[1:, 0] = (inputs * self._weights).sum(axis=1)[1:]
        return forecast

    def _close_hour(self) -> None:
        """Once a day, learn from a day of forecasts whose targets have all come."""
        if self.hours_seen % DAY or self.hours_seen < _WEEK + DAY + self._leads.size:
            return
        issued = self.past.size - self._leads.size - np.arange(DAY)
        inputs = self._inputs(issued)
        targets = self.past[self._leads[:, None] + issued]
        self._gram = self._gram + inputs.transpose(0, 2, 1) @ inputs
        self._moments = self._moments + (targets[:, None, :] @ inputs)[:, 0]
        if self.hours_seen >= _FIRST_FIT_HOURS:
            # The same as dividing the lagged inputs by their standard deviation.
            variance = max(float(self.past[-self.hours_seen :].var()), 1e-12)
            penalty = _PENALTY * np.diag(np.where(np.arange(_INPUTS) < _LAGGED, variance, 1.0))
            solved = np.linalg.solve(self._gram + penalty, self._moments[:, :, None])
            self._weights = solved[:, :, 0].astype(float)

    def _inputs(self, issued: NDArray[np.intp]) -> Vector:
        """Return the inputs by lead and by the place in `past` at which a forecast is issued."""
        past, leads = self.past, self._leads[:, None]
        same_hour = past[(issued + 1 + self._same_hour[:, None])[..., None] - DAY * np.arange(7)]
        last_day = past[issued[:, None] - np.arange(DAY + 1)]
        inputs = np.zeros((leads.size, issued.size, _INPUTS))
        inputs[..., :2] = same_hour[..., :2]
        inputs[..., 2] = past[issued + leads - _WEEK]
        inputs[..., 3] = same_hour.sum(axis=2) / 7
        inputs[..., 4:7] = last_day[:, [0, 1, DAY]]
        inputs[..., 7] = last_day[:, :DAY].sum(axis=1) / DAY
        hours = self.hour - (past.size - 1) + issued + leads
        each = np.arange(issued.size)
        inputs[leads, each, _LAGGED + hours % DAY] = 1
        inputs[leads, each, _LAGGED + DAY + hours // DAY % 7] = 1
        return inputs


class Hedged(Ridge):
    """Adds both ends of a conformal interval, from the errors at this lead and hour of the day.

    Of n past errors, the k-th lowest and highest enclose the next with probability
    1 − 2k/(n + 1), if days are exchangeable. Seasons make that approximate.
    """

    kept = (*Ridge.kept, "_issued")
    scenarios = 3

    def __init__(self, leads: int) -> None:
        super().__init__(leads)
        self._issued: Vector = np.zeros((self.remembered_hours, leads))
        """The forecast as each hour ended, in a ring."""

    def forecast(self) -> Vector:
        forecast = super().forecast()
        days_ago = np.arange(math.ceil(self._leads.size / DAY), (self.hours_seen - 1) // DAY)
        ago = DAY * days_ago[:_CALIBRATION_DAYS, None]
        rank = round((ago.size + 1) * (1 - _COVERAGE) / 2)
        if not rank:
            return forecast.repeat(3, axis=1)
        issued = self._issued[(self.hours_seen - ago[:, 0]) % self.remembered_hours]
        errors = np.sort(self.past[self._leads - ago - 1] - issued, axis=0)
        offsets: Vector = np.stack([errors[rank - 1], 0 * errors[0], errors[-rank]], axis=1)
        return forecast + offsets

    def _close_hour(self) -> None:
        self._issued[self.hours_seen % self.remembered_hours] = super().forecast()[:, 0]
        super()._close_hour()
