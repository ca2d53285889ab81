"""Prices per kWh from a number, a tariff or a series, and when each becomes known."""

import math
from datetime import datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import PlainValidator, ValidationInfo

from steadyhand.plugins.files.text import read_text
from steadyhand.plugins.series.quantities import PRICE
from steadyhand.plugins.series.reader import read_series
from steadyhand.plugins.series.source import Source, read_source
from steadyhand.plugins.series.tariff import Tariff, read_tariff
from steadyhand.runtime.spaces import Vector

_TARIFF_AHEAD_S = 14 * 86400


def _read_price(value: object, info: ValidationInfo) -> Tariff | Source:
    if not isinstance(value, str | dict):
        return read_tariff(value, info)
    source = read_source(value, info)
    is_json = isinstance(value, str) and value.lower().endswith(".json")
    if is_json and '"entryPerArea"' not in read_text(source.file):
        return read_tariff(value, info)
    return source


PriceSetting = Annotated[Tariff | Source, PlainValidator(_read_price)]


class Prices:
    """Holds the future too, so a plant keeps it to itself and shows only what is published."""

    def __init__(self, setting: Tariff | Source, zone: ZoneInfo) -> None:
        self._zone = zone
        self.tariff = setting if isinstance(setting, Tariff) else None
        self.start, self.end = -math.inf, math.inf
        self.notice_s = math.inf
        """The least time ahead that prices are known, while they keep coming."""
        if isinstance(setting, Tariff):
            self._series = setting.between(86400, 86400, zone)
            self.lowest, self.highest = setting.lowest, setting.highest
        else:
            series = self._series = read_series(setting, PRICE, zone)
            self.lowest, self.highest = series.lowest, series.highest
            self.start, self.end = series.start, series.end
            self.notice_s = 0 if setting.published is None else 86400 - 60 * setting.published
            self._file = setting.file
        self.currency = self._series.currency

    def at(self, time: float) -> float:
        """Return the true price, or the nearest that there is."""
        if self.tariff:
            return self.tariff.at(time, self._zone)
        return float(self._series.values[self._series.row_at(time)])

    def means(self, edges: Vector) -> Vector:
        """Return the true mean price of each span, or the nearest price that there is."""
        if self.tariff and not self._series.start <= edges[0] < edges[-1] <= self._series.end:
            self._series = self.tariff.between(edges[0], edges[-1] + _TARIFF_AHEAD_S, self._zone)
        means = self._series.means(edges)
        for at in np.flatnonzero(np.isnan(means)):
            means[at] = self.at(edges[at])
        return means

    def known_until(self, time: float) -> float:
        """Return the end of what is published at `time`, which is no later if nothing is."""
        if self.tariff:
            return math.inf
        if not self.start <= time < self.end:
            return time
        if not self.notice_s:
            return float(self._series.edges[self._series.row_at(time) + 1])
        local = datetime.fromtimestamp(time, self._zone) + timedelta(days=1, seconds=self.notice_s)
        return min(self.end, local.replace(hour=0, minute=0, second=0, microsecond=0).timestamp())

    def high(self) -> float:
        """Return a price that is seldom passed: a tariff's highest, a series' 99th percentile."""
        return self.highest if self.tariff else float(np.quantile(self._series.values, 0.99))

    def coverage(self) -> str:
        """Return a sentence on which times a series has prices for."""
        first, last = (datetime.fromtimestamp(t, self._zone) for t in (self.start, self.end))
        return f"{self._file.name} has prices from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}."
