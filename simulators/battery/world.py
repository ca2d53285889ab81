"""What happens around the battery whatever it does: load, solar and the true prices."""

import logging
import math
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.battery.plant import Battery
from steadyhand.plugins.series.prices import Prices
from steadyhand.plugins.series.quantities import LOAD, SOLAR
from steadyhand.plugins.series.reader import read_series
from steadyhand.plugins.series.series import Series
from steadyhand.plugins.series.source import NumberOrSeries, Source
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.settings import Moment, NonNegative, Section
from steadyhand.runtime.spaces import Vector
from steadyhand.simulators.battery.home import Home

log = logging.getLogger(__name__)

_DEFAULT_START = datetime(2025, 3, 3)


class PackSettings(Section):
    battery: Literal["real", "ideal"] = Field(
        "real",
        description="A real one has more loss than declared, a standby drain, a taper above 90% "
        "and readings in whole percent. An ideal one is the plant's model.",
    )
    start_charge: NonNegative = Field(0.5, le=1, description="The share that is stored at first.")


class SimulatorSettings(PackSettings):
    start: Moment | None = Field(
        None, description="The first tick. Default: when all the series have begun."
    )
    load: NumberOrSeries | None = Field(None, description="In kW, or a series. Default: made up.")
    solar: NumberOrSeries | None = Field(None, description="In kW, or a series. Default: made up.")
    daily_load_kwh: NonNegative = Field(16, description="The mean of the made-up load.")
    solar_kwp: NonNegative = Field(5, description="The size of the made-up array.")


class World:
    def __init__(self, plant: Battery, settings: SimulatorSettings) -> None:
        self._settings, zone = settings, plant.context.timezone
        self.take_prices(plant)
        self.home = Home(0, zone)
        self._series: dict[str, Series] = {}
        problems = Problems()
        for name, quantity in (("load", LOAD), ("solar", SOLAR)):
            if (setting := getattr(settings, name)) and not plant.settings.meter:
                problems.add(name, "the plant has no meter, so it has no load or solar. Remove it.")
            elif isinstance(setting, Source):
                with problems.under(name):
                    self._series[name] = read_series(setting, quantity, zone)
        spans: list[Prices | Series] = [self._prices, self._export, *self._series.values()]
        self.start_time, self.end_time = max(s.start for s in spans), min(s.end for s in spans)
        if settings.start or math.isinf(self.start_time):
            start = settings.start or _DEFAULT_START
            self.start_time = start.replace(tzinfo=start.tzinfo or zone).timestamp()
        if self._series and not max(s.start for s in spans) <= self.start_time < self.end_time:
            message = "the prices, load and solar do not all cover the start. Give them `move_to`."
            problems.add("start", message)
        problems.raise_any()

    def take_prices(self, plant: Battery) -> None:
        zone, export = plant.context.timezone, plant.settings.export_price
        self._plant = plant
        self._prices = Prices(plant.settings.price, zone)
        self._export = self._prices if export is None else Prices(export, zone)

    def ticks(self, first: int, count: int) -> Vector:
        """Return, for each tick, the mean net load, import price and export price."""
        edges = self.start_time + self._plant.context.period_s * np.arange(first, first + count + 1)
        net_kw = np.zeros(count)
        if self._plant.settings.meter:
            net_kw = self._power_kw("load", edges) - self._power_kw("solar", edges)
        imports = self._prices.means(edges) + self._plant.settings.import_fee
        return np.stack([net_kw, imports, self._export.means(edges)], axis=1)

    def warn_past_the_end(self, time: float) -> bool:
        """Say which series have ended by `time`, and return whether any has."""
        ended = [name for name, series in self._series.items() if time > series.end]
        if ended:
            log.warning("simulator: no more %s in the series; it counts as 0.", " or ".join(ended))
        return bool(ended)

    def _power_kw(self, name: str, edges: Vector) -> Vector:
        settings = self._settings
        if name in self._series:
            return np.nan_to_num(self._series[name].means(edges))
        if (steady_kw := getattr(settings, name)) is not None:
            return np.full(edges.size - 1, steady_kw)
        size = settings.daily_load_kwh if name == "load" else settings.solar_kwp
        made_up = self.home.load if name == "load" else self.home.solar
        return size * made_up(edges[0], edges[-1]).means(edges)
