"""Where pollers post their readings, and from where a tick takes a copy."""

import math
import threading
from collections.abc import Mapping

import numpy as np

from steadyhand.runtime.spaces import Layout, Vector


class Board:
    """A part's field that ends in `age_s` gets its age, and `watchdog_s` never goes stale."""

    def __init__(self, layout: Layout, positions: Mapping[str, Mapping[str, int]]) -> None:
        self._lock = threading.Lock()
        self._values = layout.missing()
        self._positions = positions
        self._rows = {name: row for row, name in enumerate(positions)}
        # A last row, which is never stale, owns every value that no device's age applies to.
        self._asked_at = np.full(len(positions) + 1, -math.inf)
        self._stale_after_s = np.full(len(positions) + 1, math.inf)
        self._owners = np.full(layout.size, len(positions))
        self._ages = np.zeros(layout.size, dtype=bool)
        for row, fields in enumerate(positions.values()):
            for field, position in fields.items():
                if field != "watchdog_s":
                    self._owners[position] = row
                    self._ages[position] = field == "age_s" or field.endswith("_age_s")

    def expect(self, name: str, stale_after_s: float, watchdog_s: float) -> None:
        """Note what is known of a device before it has answered."""
        self._stale_after_s[self._rows[name]] = stale_after_s
        self.post(name, {"watchdog_s": watchdog_s}, -math.inf)

    def post(self, name: str, readings: Mapping[str, float], asked_at: float) -> None:
        with self._lock:
            self._asked_at[self._rows[name]] = asked_at
            for field, position in self._positions[name].items():
                value = readings.get(field, math.nan)
                self._values[position] = value if math.isfinite(value) else math.nan

    def copy(self, now: float) -> Vector:
        with self._lock:
            values, age_s = self._values.copy(), np.maximum(now - self._asked_at, 0)
        values[self._ages] = age_s[self._owners[self._ages]]
        values[(age_s > self._stale_after_s)[self._owners]] = math.nan
        return values
