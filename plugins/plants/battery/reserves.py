"""Two ways back to the shadow, and the most that each can cost. x and x̄ are the stored energies.

Under either recovery κ, and for every price that it allows for, cost plus the next reserve is at
most the shadow's cost plus this reserve, and the reserve does not grow.
"""

import math
from typing import Protocol

from steadyhand.plugins.plants.battery.market import Slots
from steadyhand.plugins.plants.battery.model import Model
from steadyhand.runtime.spaces import Observation

_LEVEL_KWH = 1e-9


class Reserve(Protocol):
    def recovery_kw(self, gap_kwh: float, shadow_kw: float) -> float:
        """Return κ before it is limited. `gap_kwh` is x̄' − x: the shadow has had its tick."""

    def amount(self, now: Observation, energy_kwh: float, shadow_kwh: float) -> float:
        """Return Φ for these energies at the next tick."""

    def describe(self) -> str: ...


class Copying(Reserve):
    """κ = ū. Each kWh that a limit clips from it closes the gap by a kWh.

    Φ = η_d·p_max⁺·(x̄ − x)⁺ + (−p_min)⁺/η_c·(x − x̄)⁺
    """

    def __init__(self, model: Model, lowest: float, highest: float) -> None:
        self.lowest, self.highest = lowest, highest
        self._per_kwh_short = max(highest, 0) * model.settings.discharge_efficiency
        self._per_kwh_over = max(-lowest, 0) / model.settings.charge_efficiency

    def recovery_kw(self, gap_kwh: float, shadow_kw: float) -> float:
        return shadow_kw

    def amount(self, now: Observation, energy_kwh: float, shadow_kwh: float) -> float:
        gap_kwh = shadow_kwh - energy_kwh
        return max(self._per_kwh_short * gap_kwh, -self._per_kwh_over * gap_kwh)

    def describe(self) -> str:
        return f"prices stay between {self.lowest:g} and {self.highest:g} a kWh"


class Published(Reserve):
    """κ heads for the shadow at full power, and meets it before it could fill or empty the battery.

    Φ = (x̄ − x)·(wear + (highest price until it could be full)⁺/η_c), or the like when x > x̄.

    Each tick of κ closes the gap or shortens that window by a tick. A gap whose window holds an
    unpublished price has no bound, so the ledger never lets one open.
    """

    def __init__(self, model: Model, slots: Slots) -> None:
        self._model = model
        self._slots = slots

    def recovery_kw(self, gap_kwh: float, shadow_kw: float) -> float:
        return self._model.power_for(gap_kwh, self._model.tick_h)

    def amount(self, now: Observation, energy_kwh: float, shadow_kwh: float) -> float:
        model, settings = self._model, self._model.settings
        if abs(gap_kwh := shadow_kwh - energy_kwh) < _LEVEL_KWH:
            return 0.0
        if gap_kwh > 0:
            way_kwh, full_kw = max(model.high_kwh, shadow_kwh) - energy_kwh, settings.max_charge_kw
        else:
            way_kwh, full_kw = (
                min(model.low_kwh, shadow_kwh) - energy_kwh,
                -settings.max_discharge_kw,
            )
        ticks = max(1, math.ceil(way_kwh / model.stored_kw(full_kw) / model.tick_h - 1e-9))
        into_slot_s, tick_s = now.time - self._slots.start(now.time), 3600 * model.tick_h
        first, last = (
            int((into_slot_s + ahead * tick_s) / self._slots.length_s + 1e-9)
            for ahead in (1, ticks)
        )
        if last >= now["priced_slots"]:
            return math.inf
        window = slice(first, last + 1)
        prices = now["import_prices"][window].tolist() + now["export_prices"][window].tolist()
        worst: float = max(0.0, max(prices) if gap_kwh > 0 else -min(prices))
        return abs(gap_kwh) * (settings.wear_per_kwh + worst / settings.charge_efficiency)

    def describe(self) -> str:
        return "published prices stand, and the grid limits leave the battery its full power"
