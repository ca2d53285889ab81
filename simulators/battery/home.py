"""A made-up household, for a site with no records: two peaks of load a day, and sun with cloud."""

import math
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from steadyhand.plugins.series.series import Series
from steadyhand.runtime.spaces import Vector

_STEP_S, _DAY_S = 900, 86400
_HOURS = (np.arange(_DAY_S // _STEP_S) + 0.5) * _STEP_S / 3600
_LATITUDE = math.radians(45)


class Home:
    """Each day is drawn from its own stream, so the period and the start do not change it."""

    def __init__(self, seed: int, zone: ZoneInfo) -> None:
        self._seed = seed
        self._zone = zone

    def load(self, start: float, end: float) -> Series:
        """Return kW for a home that uses 1 kWh on an average day."""
        return self._days(start, end, "load")

    def solar(self, start: float, end: float) -> Series:
        """Return kW for 1 kWp."""
        return self._days(start, end, "solar")

    def _days(self, start: float, end: float, kind: str) -> Series:
        days = range(int(start // _DAY_S), int(end // _DAY_S) + 1)
        values = np.concatenate([self._day(day, kind) for day in days])
        return Series(days[0] * _DAY_S + _STEP_S * np.arange(values.size + 1.0), values)

    def _day(self, day: int, kind: str) -> Vector:
        rng = np.random.default_rng([self._seed, day, kind == "solar"])
        local = datetime.fromtimestamp(day * _DAY_S, self._zone)
        hours = (_HOURS + local.hour + local.minute / 60) % 24
        wobble = np.convolve(rng.standard_normal(hours.size + 7), np.full(8, 8**-0.5), "valid")
        if kind == "load":
            shape = 1 + np.exp(-(((hours - 7.5) / 1.2) ** 2)) + 3 * np.exp(-((hours - 19) ** 2) / 6)
            load_kw: Vector = shape / shape.mean() / 24 * np.exp(0.3 * wobble - 0.045)
            return load_kw
        tilt = 0.41 * math.cos(2 * math.pi * (local.timetuple().tm_yday - 172) / 365)
        height = math.cos(_LATITUDE) * math.cos(tilt) * np.cos((hours - 12.5) * math.pi / 12)
        height += math.sin(_LATITUDE) * math.sin(tilt)
        solar_kw: Vector = 0.85 * height.clip(0) * (rng.beta(2, 1.2) + 0.12 * wobble).clip(0.05, 1)
        return solar_kw
