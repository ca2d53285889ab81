"""Model-predictive control: plan the horizon on a forecast, and take the plan's first step."""

import math

import numpy as np

from steadyhand.plugins.plants.battery.fields import State
from steadyhand.plugins.plants.battery.forecasts import Persistence
from steadyhand.plugins.plants.battery.plant import as_battery
from steadyhand.plugins.plants.battery.programme import Programme
from steadyhand.runtime.contracts import Plant, Policy
from steadyhand.runtime.spaces import Action, Observation, Vector
from steadyhand.runtime.state import from_bytes, to_bytes

_ROUND_UP_FROM = math.pi / 6  # near a half, but where no decimal efficiency can make a tie


class Mpc(Policy):
    """Published prices are taken as they are. With none, it falls back to self-consumption."""

    def __init__(self, plant: Plant, load: type[Persistence], price: type[Persistence]) -> None:
        plant = as_battery(plant)
        self._plant, slots = plant, plant.slots
        leads = math.ceil(slots.offsets_s[-1] / 3600) + 1
        load = load if plant.settings.meter else Persistence
        self._load, self._imports = load(leads), price(leads)
        self._exports = Persistence(leads)
        self._own_export_price = plant.settings.export_price is not None
        self._programme = Programme(plant.model, slots.count, load.scenarios)

    def propose(self, observation: Observation) -> Action:
        state, model = State.of(observation), self._plant.model
        self._note(observation, state)
        if not state.priced_slots:
            return np.array([-state.net_load_kw])
        hours, energies_kwh = self.plan(observation)
        power_kw = model.power_for(energies_kwh[0] - state.energy_kwh, hours[0])
        # The last digits depend on the solver's warm start, which a replay does not have.
        return np.array([math.floor(1e6 * power_kw + _ROUND_UP_FROM) / 1e6])

    def plan(self, observation: Observation) -> tuple[Vector, Vector]:
        """Return the hours in each slot, and the stored energy that is planned for its end."""
        state, slots, time = State.of(observation), self._plant.slots, observation.time
        start = slots.start(time)
        hours = np.full(slots.count, slots.length_s / 3600)
        hours[0] = max(hours[0] - (time - start) / 3600, self._plant.model.tick_h)
        leads = ((start + slots.offsets_s[:-1]) // 3600 - time // 3600).astype(int).clip(0)
        net_kw = self._load.forecast()[leads]
        net_kw[0] = state.net_load_kw
        imports, exports = observation["import_prices"].copy(), observation["export_prices"].copy()
        if (known := int(state.priced_slots)) < slots.count:
            imports[known:] = self._imports.forecast()[leads[known:]].mean(axis=1)
            exports[known:] = imports[known:] - self._plant.settings.import_fee
            if self._own_export_price:
                exports[known:] = self._exports.forecast()[leads[known:], 0]
        slot = round(start / slots.length_s)
        return hours, self._programme.solve(
            slot, state.energy_kwh, hours, net_kw, (imports, exports)
        )

    def save(self) -> bytes:
        return to_bytes([each.save() for each in (self._load, self._imports, self._exports)])

    def restore(self, data: bytes) -> None:
        forecasts = (self._load, self._imports, self._exports)
        for forecast, state in zip(forecasts, from_bytes(data), strict=True):
            forecast.restore(state)

    def _note(self, observation: Observation, state: State) -> None:
        time, period_s = observation.time, self._plant.context.period_s
        if not (state.grid_stale or state.battery_stale):
            self._load.note(time, state.net_load_kw, period_s)
        if state.priced_slots:
            self._imports.note(time, state.import_price, period_s)
            if self._own_export_price:
                self._exports.note(time, state.export_price, period_s)
