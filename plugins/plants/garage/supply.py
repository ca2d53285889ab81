"""What a kWh for the chargers costs: its price, a weight on its CO2, and less if it is spare solar.

    cost = (price + weight·CO2 rate)·E − (price − export price)·min(E, (solar − other load)⁺·Δt)

Spare solar would have displaced the same marginal plant had it been exported, so it saves no CO2.
A garage with a tariff alone pays for none of this: its observation has no further fields.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from steadyhand.plugins.plants.garage.fields import fields_of
from steadyhand.plugins.plants.garage.settings import GarageSettings
from steadyhand.plugins.series.prices import Prices
from steadyhand.plugins.series.quantities import CO2, LOAD, SOLAR
from steadyhand.plugins.series.reader import read_series
from steadyhand.plugins.series.series import Series, lapse
from steadyhand.plugins.series.source import Source
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.spaces import Field, Observation, Vector

_DAY_S = 86400
_SAMPLES = (np.arange(6) + 0.5) / 6  # within each span of an outlook


class Rates(NamedTuple):
    """The observation's fields after `price`, which has the weight on CO2 in it."""

    co2_kg_per_kwh: Annotated[float, "kg/kWh", "The marginal CO2 rate."]
    spare_kw: Annotated[float, "kW", "Solar that the other load leaves over."]
    spare_discount: Annotated[float, "/kWh", "How much less than the price that solar costs."]


class Outlook(NamedTuple):
    """What is expected in each of some coming spans."""

    price: Vector
    spare_kw: Vector
    spare_discount: Vector


class Supply:
    """It holds the future. Policies get only the observation, and `Garage.outlook`."""

    def __init__(self, context: Context, settings: GarageSettings) -> None:
        self._settings = settings
        self._series: dict[str, Series] = {}
        problems = Problems()
        with problems.under("price"):
            self.prices = Prices(settings.price, context.timezone)
        for name, quantity in (("co2", CO2), ("solar", SOLAR), ("other_load", LOAD)):
            with problems.under(name):
                if isinstance(source := getattr(settings, name), Source):
                    self._series[name] = read_series(source, quantity, context.timezone)
        problems.raise_any()
        self.has_rates = settings.co2 is not None or settings.solar is not None
        self._spans: dict[str, Prices | Series] = {**self._series}
        if not self.prices.tariff:
            self._spans["price"] = self.prices
        self.start = max((each.start for each in self._spans.values()), default=-math.inf)
        self._end = min((each.end for each in self._spans.values()), default=math.inf)
        prices = (self.prices.lowest, self.prices.highest, *(settings.price_range or ()))
        self.price_range = min(prices), max(prices)

    def fields(self) -> list[Field]:
        return fields_of(Rates, ()) if self.has_rates else []

    def bounds(self) -> tuple[float, float]:
        """Return the least and the most that a kWh can cost. The budget's reserve rests on them."""
        settings, prices = self._settings, [*self.price_range]
        if settings.solar is not None and settings.export_price is not None:
            prices.append(settings.export_price)
        co2 = self._series.get("co2")
        least, most = (co2.lowest, co2.highest) if co2 else [self.value("co2", 0)] * 2
        weight = settings.co2_price_per_kg
        return min(prices) + weight * least, max(prices) + weight * most

    def lapses(self, time: float) -> dict[str, str]:
        """Return the settings whose series say nothing of this time, and why."""
        if self.start <= time < self._end:
            return {}
        spans = self._spans.items()
        return {name: lapse(s.start, time) for name, s in spans if not s.start <= time < s.end}

    def value(self, name: str, time: float) -> float:
        """Past its series, a CO2 rate stands, and solar and load count as nothing."""
        if not (series := self._series.get(name)):
            return getattr(self._settings, name) or 0.0
        known = name == "co2" or series.start <= time < series.end
        return float(series.values[series.row_at(time)]) if known else 0.0

    def rates(self, time: float, price: float) -> tuple[float, Rates]:
        """Return the price with its weight on CO2, and the rest of what is known at this time."""
        co2, export_price = self.value("co2", time), self._settings.export_price
        spare_kw = max(0.0, self.value("solar", time) - self.value("other_load", time))
        discount = price - export_price if spare_kw and export_price is not None else 0.0
        return price + self._settings.co2_price_per_kg * co2, Rates(co2, spare_kw, discount)

    def outlook(self, now: float, starts: Vector, hours: Vector) -> Outlook:
        """Use what is published and forecast by `now`, and beyond that the same time a day ago."""
        if not (self._spans or self.has_rates):
            middles = (starts + 1800 * hours).tolist()
            return Outlook(np.array([*map(self.prices.at, middles)]), 0 * hours, 0 * hours)
        times = starts[:, None] + 3600 * hours[:, None] * _SAMPLES
        published = _known(times, now, self.prices.known_until(now), self.prices.start)
        price = np.vectorize(self.prices.at)(published)
        spare_kw = (
            self._expect("solar", now, times) - self._expect("other_load", now, times)
        ).clip(0)
        export_price = price if self._settings.export_price is None else self._settings.export_price
        weighted = price + self._settings.co2_price_per_kg * self._expect("co2", now, times)
        return Outlook(*(each.mean(axis=1) for each in (weighted, spare_kw, price - export_price)))

    def _expect(self, name: str, now: float, times: Vector) -> Vector:
        series = self._series.get(name)
        if not (series and series.start <= now < series.end):
            return np.full(times.shape, self.value(name, now))
        row = series.row_at(now)
        begun, ends = series.edges[row : row + 2]
        past = series.edges.searchsorted(_known(times, now, ends, series.start), side="right") - 1
        issued = np.append(series.values[row], series.forecasts[row])
        ahead = ((times - begun) // (ends - begun)).astype(int)
        return np.where(ahead < issued.size, issued.take(ahead, mode="clip"), series.values[past])


def _known(times: Vector, now: float, until: float, start: float) -> Vector:
    """Move each time from `until` on back by whole days, or to `now` if that is before `start`."""
    earlier = times - _DAY_S * np.floor(((times - until) / _DAY_S + 1).clip(0))
    return np.where(earlier >= start, earlier, now)


def mean_price(scene: Observation, kwh: float, hours: float) -> float:
    """Return what each of `kwh` costs, if they are drawn over `hours` from this observation on."""
    price = float(scene["price"])
    if "spare_kw" not in scene.layout.where or kwh <= 0:
        return price
    return price - float(scene["spare_discount"] * min(1.0, scene["spare_kw"] * hours / kwh))
