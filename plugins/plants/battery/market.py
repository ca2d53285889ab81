"""The prices that are published at a moment, slot by slot."""

import math

import numpy as np

from steadyhand.plugins.plants.battery.settings import BatterySettings
from steadyhand.plugins.series.prices import Prices
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.spaces import Vector


class Slots:
    """The steps of prices and plans: ticks, or parts of the clock's hour if ticks are shorter."""

    def __init__(self, settings: BatterySettings, period_s: float) -> None:
        self.length_s = max(settings.slot, period_s)
        self.count = max(2, math.ceil(settings.horizon / self.length_s))
        self.offsets_s: Vector = self.length_s * np.arange(self.count + 1.0)
        self._on_the_clock = period_s < settings.slot

    def start(self, time: float) -> float:
        """Return when the slot that holds `time` began."""
        return time // self.length_s * self.length_s if self._on_the_clock else time


class Market:
    def __init__(self, context: Context, settings: BatterySettings, slots: Slots) -> None:
        problems = Problems()
        with problems.under("price"):
            self.prices = self.export = Prices(settings.price, context.timezone)
        with problems.under("export_price"):
            if settings.export_price is not None:
                self.export = Prices(settings.export_price, context.timezone)
        problems.raise_any()
        self.notice_s = min(self.prices.notice_s, self.export.notice_s)
        self._fee = settings.import_fee
        self._slots = slots
        self._moment = (math.nan, math.nan)

    def ahead(self, time: float) -> tuple[Vector, Vector, int]:
        """Return the import and export prices by slot, and how many slots are published."""
        start = self._slots.start(time)
        until = min(self.prices.known_until(time), self.export.known_until(time))
        moment = (start, until if until > time else -math.inf)
        if moment != self._moment:
            self._moment, self._ahead = moment, self._published(start, time, until)
        return self._ahead

    def _published(self, start: float, time: float, until: float) -> tuple[Vector, Vector, int]:
        edges = start + self._slots.offsets_s
        whole = int(np.count_nonzero(edges[1:] <= until))
        # This slot's price must be given, but takes in nothing that is still unpublished.
        edges = edges[: whole + 1] if whole else np.array([time, max(until, time + 1)])
        price = self.prices.means(edges)
        export = price if self.export is self.prices else self.export.means(edges)
        slots = np.minimum(np.arange(self._slots.count), price.size - 1)
        return price[slots] + self._fee, export[slots], whole or int(until > time)
