"""Nodes that are batteries on one feeder. The state is stored energy above the target.

The feeder's limits bind all charging and all discharging, each added up by itself. So they still
hold when any batteries stop, as a full or a tripped one does. One that gives no reading may be
doing anything, and counts at its full power both ways.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.network.handover import FeederInterlock
from steadyhand.plugins.plants.network.nodes import Nodes, Sensed, within
from steadyhand.plugins.plants.network.settings import Batteries, Feeder
from steadyhand.runtime.contracts import Interlock, Limited
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Readings, Vector
from steadyhand.runtime.view import Load, View

_PLAUSIBLE, _FOLLOWS_WITHIN, _METER_ERROR = 3, 0.1, 0.02  # of the rated power
_NEAR_TARGET = 0.05  # of the capacity
_TAPERS_ABOVE_PCT, _FADES_BELOW_PCT = 80, 10
_ASTRAY_S = 30.0
_SETTLING_S = 5.0
_ROUNDING = 1e-12


class Fleet(Nodes):
    """Pairs of figures are for charging and for discharging, and both are positive."""

    kind = "batteries"
    when_silent = (
        "gives no usable reading, so it is told to idle, and counts at full power on the feeder. "
        "Check its link."
    )
    proof = (
        "The bound is measured in simulation, with no battery silent. Its proof is for a linear "
        "model, which has no losses in discharging and no limits."
    )
    spendable = 0.9

    def __init__(
        self, names: tuple[str, ...], batteries: Batteries, feeder: Feeder, period_s: float
    ) -> None:
        self.names, self.batteries = names, batteries
        self._period_s, self._margin = period_s, feeder.margin
        self.noise = batteries.drift_kwh * (period_s / 3600) ** 0.5
        self.rated_kw = np.array([batteries.max_charge_kw, batteries.max_discharge_kw])
        self.feeder_kw = np.array([feeder.import_limit_kw, feeder.export_limit_kw], dtype=float)
        self.feeder_kw *= len(names) if feeder.per_battery else 1
        self.state = Field("state", "kWh", "Stored energy above the target.", names)
        self.readings = [
            Field("battery_pct", "%", "Its state of charge.", names),
            Field("battery_kw", "kW", "Its AC power, positive when charging.", names),
        ]
        self.extra = [
            Field("astray_s", "s", "How long it has not followed its commands.", names),
            Field("import_room_kw", "kW", "The most that all charging may add up to."),
            Field("export_room_kw", "kW", "The most that all discharging may add up to."),
        ]
        self.action = ActionSpace(
            Field("power_kw", "kW", "Each battery's AC power, positive to charge.", names),
            np.full(len(names), -batteries.max_discharge_kw),
            np.full(len(names), batteries.max_charge_kw),
        )

    def measured_kw(self, readings: Readings) -> Vector:
        """Return each battery's power, or NaN unless both of its readings make sense."""
        percent, power_kw = readings["battery_pct"], readings["battery_kw"]
        plausible = np.abs(power_kw) <= _PLAUSIBLE * self.rated_kw.max()
        return np.where(plausible & (percent >= 0) & (percent <= 101), power_kw, np.nan)

    def sense(self, previous: Observation | None, readings: Readings, applied: Action) -> Sensed:
        percent, power_kw = readings["battery_pct"], self.measured_kw(readings)
        silent, batteries = np.isnan(power_kw), self.batteries
        state = (np.where(silent, np.nan, percent) / 100 - batteries.target_charge) * (
            batteries.capacity_kwh
        )
        astray_s = np.zeros(len(self.names))
        taken_kw = silent.sum() * self.rated_kw
        if previous and (astray := self._strays(percent, power_kw, applied)).any():
            elapsed_s = (readings.tick - previous.tick) * self._period_s
            astray_s[astray] = previous["astray_s"][astray] + elapsed_s
            taken_kw += _each_way(power_kw[astray])
        room_kw = np.maximum((1 - self._margin) * self.feeder_kw - taken_kw, 0)
        return state, np.append(astray_s, room_kw)

    def limit(self, observation: Observation, action: Action) -> Limited:
        """Every bound allows zero, so none can undo another."""
        batteries, per_h = self.batteries, 3600 / self._period_s
        low_kwh, high_kwh = (
            (share - batteries.target_charge) * batteries.capacity_kwh
            for share in batteries.charge_range
        )
        state = observation["state"]
        least_kw = np.minimum(low_kwh - state, 0) * (per_h * batteries.discharge_efficiency)
        most_kw = np.maximum(high_kwh - state, 0) * (per_h / batteries.charge_efficiency)
        limited = within(
            Limited(action), -self.rated_kw[1], self.rated_kw[0], "an inverter's power"
        )
        limited = within(limited, least_kw, most_kw, "a charge limit")

        wanted_kw = _each_way(limited.action)
        room_kw = np.array([observation["import_room_kw"], observation["export_room_kw"]])
        over = wanted_kw > room_kw * (1 + _ROUNDING)
        if not over.any():
            return limited
        charging, discharging = np.divide(room_kw, wanted_kw, where=over, out=np.ones(2))
        shares = np.where(limited.action > 0, charging, discharging)
        return Limited(limited.action * shares, "the feeder's limit")

    def effect(self, action: Action) -> Action:
        """The model's b is that of charging."""
        round_trip = self.batteries.charge_efficiency * self.batteries.discharge_efficiency
        return np.minimum(action, action / round_trip)

    def passes_a_limit(self, readings: Readings) -> bool:
        power_kw, share = np.nan_to_num(self.measured_kw(readings)), readings["battery_pct"] / 100
        batteries, error_kw = self.batteries, _METER_ERROR * self.rated_kw.max()
        most_kw = np.where(share > batteries.max_charge, 0, self.action.high)
        least_kw = np.where(share < batteries.min_charge, 0, self.action.low)
        alone = (power_kw > most_kw + error_kw) | (power_kw < least_kw - error_kw)
        return bool(alone.any() or not -self.feeder_kw[1] <= power_kw.sum() <= self.feeder_kw[0])

    def troubles(self, observation: Observation) -> list[tuple[Vector, str]]:
        astray = observation["astray_s"] >= max(_ASTRAY_S, 2 * self._period_s)
        message = "does not follow its commands. Check that remote control is allowed."
        return [*super().troubles(observation), (astray, message)]

    def interlock(self, *, instant: bool) -> Interlock:
        """Even a prompt battery keeps its old power if a command is lost on the way."""
        room_kw = (1 - self._margin / 2) * self.feeder_kw  # so that a meter's error holds none up
        settling_s = 0.0 if instant else _SETTLING_S
        return FeederInterlock(self.measured_kw, self.rated_kw, room_kw, settling_s)

    def describe(self) -> Sequence[str]:
        batteries, (low, high) = self.batteries, self.batteries.charge_range
        import_kw, export_kw = self.feeder_kw
        return [
            f"Each battery stores {batteries.capacity_kwh:g} kWh, and is never commanded below "
            f"{low:.0%} or above {high:.0%}. All together never take over {import_kw:,g} kW or "
            f"feed in over {export_kw:,g} kW, even if some stop.",
            "A battery with no reading is told to idle and counts at its full power, and the "
            "others share what is left. With no loop, each inverter follows its own rule, which "
            "knows nothing of the feeder.",
        ]

    def view(self) -> View:
        return _FleetView(self)

    def _strays(self, percent: Vector, power_kw: Vector, applied: Action) -> NDArray[np.bool_]:
        """A battery that is nearly full or empty may do less than it is told."""
        slack_kw = _FOLLOWS_WITHIN * self.rated_kw.max()
        least_kw = np.where(percent > _TAPERS_ABOVE_PCT, np.minimum(applied, 0), applied)
        most_kw = np.where(percent < _FADES_BELOW_PCT, np.maximum(applied, 0), applied)
        return np.asarray((power_kw < least_kw - slack_kw) | (power_kw > most_kw + slack_kw))


class _FleetView(View):
    adds_up = True
    derived = (
        Field("mean_pct", "%", "The mean charge of the batteries that answer."),
        Field("spread_pct", "%", "The standard deviation of their charge."),
    )

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.shown = {"battery_pct": "Charge", "battery_kw": "Power"}
        self.shown |= {"mean_pct": "Mean charge", "spread_pct": "Spread of charge"}

    def value(self, name: str, readings: Readings, observation: Observation) -> Vector | float:
        if name in readings.layout.where:
            return super().value(name, readings, observation)
        percent = readings["battery_pct"][observation["silent"] == 0]
        if not percent.size:
            return np.nan
        return float(percent.mean() if name == "mean_pct" else percent.std())

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        fleet = self._fleet
        power_kw = np.nan_to_num(fleet.measured_kw(readings))
        names = ("all charging", "all discharging", "fastest charging", "fastest discharging")
        values = (*_each_way(power_kw), power_kw.max(initial=0), -power_kw.min(initial=0))
        limits = (*fleet.feeder_kw, *fleet.rated_kw)
        return [Load(*load, "kW") for load in zip(names, values, limits, strict=True) if load[2]]

    def states(self, observation: Observation) -> Mapping[str, str]:
        fleet = self._fleet
        near = np.abs(observation["state"]) < _NEAR_TARGET * fleet.batteries.capacity_kwh
        words = np.select(
            [observation["silent"] > 0, near, observation["state"] > 0],
            ["unreachable", "on target", "above target"],
            "below target",
        )
        return dict(zip(fleet.names, words.tolist(), strict=True))


def _each_way(power_kw: Vector) -> Vector:
    return np.array([np.maximum(power_kw, 0).sum(), np.maximum(-power_kw, 0).sum()])
