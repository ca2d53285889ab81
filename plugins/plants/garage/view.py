"""What an operator sees of a garage."""

from collections.abc import Mapping, Sequence

import numpy as np

from steadyhand.plugins.plants.garage.fields import Fault, Ports, Reports
from steadyhand.plugins.plants.garage.limits import Limit
from steadyhand.runtime.spaces import Observation, Readings, Vector
from steadyhand.runtime.view import Load, View

_SHOWN = {
    "current_a": "Drawing",
    "delivered_kwh": "Delivered",
    "requested_kwh": "Wanted",
    "parked_h": "Parked",
    "stay_h": "Stay",
    "price": "Price",
}
_STATED_BY = {"requested_kwh": "requested_kwh", "stay_h": "departure_time"}


class GarageView(View):
    adds_up = True

    def __init__(self, chargers: Sequence[str], limits: Sequence[Limit], metered: bool) -> None:
        self._chargers = chargers
        self._limits = limits
        self._metered = metered
        self.shown = _SHOWN | {f"meter_l{n}_a": f"L{n}" for n in "123" if metered}

    def value(self, name: str, readings: Readings, observation: Observation) -> Vector | float:
        """Hide what is only assumed, and what is left over from the last car."""
        value = super().value(name, readings, observation)
        if name not in Ports._fields:
            return value
        known = (observation["plugged"] > 0) & (observation["fault"] != Fault.STALE)
        if name in _STATED_BY:
            known &= (observation["stated"] > 0) | np.isfinite(readings[_STATED_BY[name]])
        return np.where(known, value, np.nan)

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        """A current that is not measured counts as what the car was offered."""
        reports = Reports.of(readings.vector, len(self._chargers))
        measured_a = np.stack([reports.current_l1_a, reports.current_l2_a, reports.current_l3_a])
        currents_a = np.where(np.isfinite(measured_a), measured_a, observation["current_a"]).T
        other_a = observation["other_a"] if self._metered else np.zeros(0)
        return [
            Load(
                limit.name,
                limit.carried(currents_a) + float(limit.metered @ other_a),
                limit.rating,
                limit.unit,
            )
            for limit in self._limits
        ]

    def states(self, observation: Observation) -> Mapping[str, str]:
        ports = Ports.of(observation)
        tests = {
            "unreachable": ports.fault == Fault.STALE,
            "free": ports.plugged == 0,
            "full": ports.wanting == 0,
            "waiting": ports.pilot_a == 0,
        }
        words = np.select(list(tests.values()), list(tests), "charging")
        return dict(zip(self._chargers, words.tolist(), strict=True))
