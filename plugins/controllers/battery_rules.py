"""The battery's plain rules. Each asks for more than may be feasible; the plant limits it."""

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.battery.plant import as_battery
from steadyhand.runtime.contracts import Plant, Policy
from steadyhand.runtime.settings import Duration, Number, Section
from steadyhand.runtime.spaces import Action, Observation


class SelfConsumption(Policy):
    """Store what the site would export, and give what it would import."""

    def __init__(self, plant: Plant) -> None:
        self._plant = as_battery(plant)
        self._net_load = self._plant.observation.where["net_load_kw"]

    def propose(self, observation: Observation) -> Action:
        return np.array([-observation.vector[self._net_load]])


class PriceQuantile(SelfConsumption, Remembering):
    """Charge at full power when the price is among the lowest of late, and discharge likewise.

    With no price, it falls back to self-consumption.
    """

    kept = ("_slot", "_prices")

    class Settings(Section):
        charge_below: Number = Field(0.15, ge=0, le=0.5, description="A quantile of past prices.")
        discharge_above: Number = Field(0.85, ge=0.5, le=1, description="Likewise.")
        window: Duration = Field(86400.0, le=31 * 86400, description="How far back it looks.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant)
        self._quantiles = np.array([settings.charge_below, settings.discharge_above])
        self._count = max(1, round(settings.window / self._plant.slots.length_s))
        self._prices: list[float] = []
        self._slot = -1.0

    def propose(self, observation: Observation) -> Action:
        if not observation["priced_slots"]:
            return super().propose(observation)
        price = float(observation["import_price"])
        if (slot := self._plant.slots.start(observation.time)) != self._slot:
            self._slot, self._prices = slot, [*self._prices, price][-self._count :]
        last = len(self._prices) - 1
        low, high = np.interp(self._quantiles * last, np.arange(last + 1), sorted(self._prices))
        if price < low:
            return self._plant.action.high
        return self._plant.action.low if price > high else np.zeros(1)
