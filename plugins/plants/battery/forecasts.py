"""A quantity's past by the hour, and the plainest forecast from it."""

from typing import ClassVar

import numpy as np

from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.state import Stateful

DAY = 24


class Persistence(Stateful):
    """Expects of each hour what the same hour last brought."""

    kept: ClassVar[tuple[str, ...]] = ("past", "hour", "hours_seen", "_samples")
    remembered_hours = 2 * DAY
    scenarios = 1

    def __init__(self, leads: int) -> None:
        self.past: Vector = np.zeros(self.remembered_hours)
        """Hourly means. The last is this hour's, so far."""
        self.hour = self.hours_seen = self._samples = 0
        self._leads = np.arange(leads)
        self._same_hour = -1 - (-self._leads) % DAY

    def note(self, time: float, value: float, period_s: float) -> None:
        """Take a value that holds for one period. Hours that were missed repeat the day before."""
        hour = int(time // 3600)
        if not self.hours_seen:
            self.past = np.full(self.remembered_hours, value)
            self.hour, self.hours_seen = hour, 1
        for passed in range(1, min(hour - self.hour, self.remembered_hours) + 1):
            self._close_hour()
            held = passed * 3600 < period_s
            self.past = np.append(self.past[1:], self.past[-1 if held else -DAY])
            self.hour, self.hours_seen, self._samples = self.hour + 1, self.hours_seen + 1, 0
        self.hour, self._samples = hour, self._samples + 1
        self.past[-1] += (value - self.past[-1]) / self._samples

    def forecast(self) -> Vector:
        """Return equally likely values, by hours ahead and scenario."""
        return self.past[self._same_hour, None]

    def _close_hour(self) -> None:
        """Called once the last of `past` is final."""
        return
