"""A garage's bill and violations, from measurements alone."""

import numpy as np

from steadyhand.plugins.plants.garage.fields import Ports, Reports
from steadyhand.plugins.plants.garage.limits import Limit
from steadyhand.plugins.plants.garage.meters import Meters
from steadyhand.plugins.plants.garage.supply import mean_price
from steadyhand.runtime.contracts import Outcome, Tally
from steadyhand.runtime.spaces import Action, Observation, Readings

_METER_ERROR = 0.01


class GarageTally(Tally):
    """Cost is the bill and the weighted CO2: what a car still wanted cannot be measured."""

    def __init__(
        self, limits: list[Limit], meters: Meters | None, tick_h: float, co2_price: float
    ) -> None:
        self._tick_h = tick_h
        self._co2_price = co2_price
        self._meters = meters
        self._limits = limits
        self._previous: Observation | None = None
        self._cost = self._delivered_kwh = self._co2_kg = 0.0
        self._violations = self._pauses = self._cars = 0

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        ports = Ports.of(observation)
        if self._previous:
            self._delivered_kwh += (energy_kwh := float(ports.last_kwh.sum()))
            hours = (observation.tick - self._previous.tick) * self._tick_h
            self._cost += energy_kwh * mean_price(self._previous, energy_kwh, hours)
            if "co2_kg_per_kwh" in observation.layout.where:
                self._co2_kg += energy_kwh * float(self._previous["co2_kg_per_kwh"])
            same_car = ports.visit == self._previous["visit"]
            paused = (self._previous["pilot_a"] > 0) & (ports.pilot_a == 0)
            self._pauses += int(np.count_nonzero(paused & same_car & (ports.wanting > 0)))
        self._previous = observation
        self._cars = int(ports.visit.sum())
        reports = Reports.of(readings.vector, applied.size)
        currents_a = np.nan_to_num(
            np.stack([reports.current_l1_a, reports.current_l2_a, reports.current_l3_a], axis=1)
        )
        meters = self._meters
        metered = meters and meters.overloaded(meters.currents_a(readings), _METER_ERROR).any()
        self._violations += bool(metered) or any(
            limit.carried(currents_a) > limit.rating * (1 + _METER_ERROR) for limit in self._limits
        )

    def outcome(self) -> Outcome:
        figures = {
            "delivered_kwh": self._delivered_kwh,
            "needed_kwh": None,
            "pauses": self._pauses,
            "cars": self._cars,
            "bill": self._cost - self._co2_price * self._co2_kg,
            **({"co2_kg": self._co2_kg} if self._co2_kg else {}),
        }
        return Outcome(self._cost, self._violations, figures)
