"""A battery's cost and violations, from measurements alone."""

from steadyhand.plugins.plants.battery.fields import State
from steadyhand.plugins.plants.battery.model import Model
from steadyhand.runtime.contracts import Outcome, Tally
from steadyhand.runtime.spaces import Action, Observation, Readings

_METER_ERROR = 0.02  # of the battery's rated power


class BatteryTally(Tally):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._previous: Observation | None = None
        self._cost = self._idle_cost = 0.0
        self._violations = 0

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        state = State.of(observation)
        if self._previous:
            before, ticks = State.of(self._previous), observation.tick - self._previous.tick
            self._cost += ticks * self._model.cost(before, state.battery_kw)
            self._idle_cost += ticks * self._model.cost(before, 0.0)
        self._previous = observation
        self._violations += self._passes_a_limit(state)

    def outcome(self) -> Outcome:
        figures = {"cost_without_battery": self._idle_cost, "saving": self._idle_cost - self._cost}
        return Outcome(self._cost, self._violations, figures)

    def _passes_a_limit(self, state: State) -> bool:
        """A limit that the site passes by itself counts only while the battery adds to it."""
        settings, power_kw = self._model.settings, abs(state.battery_kw)
        share = state.energy_kwh / settings.capacity_kwh
        if state.battery_kw > 0:
            rated_kw, room_kw = settings.max_charge_kw, settings.import_limit_kw - state.net_load_kw
            outside = share > settings.max_charge
        else:
            rated_kw = settings.max_discharge_kw
            room_kw = settings.export_limit_kw + state.net_load_kw
            outside = share < settings.min_charge
        allowed_kw = 0.0 if outside else max(0.0, min(rated_kw, room_kw))
        return power_kw > allowed_kw + _METER_ERROR * rated_kw
