"""What an operator sees of a battery."""

import math
from collections.abc import Mapping, Sequence

from steadyhand.plugins.plants.battery.fields import BATTERY, State
from steadyhand.plugins.plants.battery.settings import BatterySettings
from steadyhand.runtime.spaces import Observation, Readings
from steadyhand.runtime.view import Load, View

_IDLE = 0.01  # of the rated power


class BatteryView(View):
    def __init__(self, settings: BatterySettings) -> None:
        self._settings = settings
        self.shown = {
            "battery_pct": "Charge",
            "battery_kw": "Battery power",
            "energy_kwh": "Stored",
            "import_price": "Import price",
        }
        if settings.meter:
            self.shown |= {"net_load_kw": "Load less solar", "grid_kw": "Grid"}

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        settings, state = self._settings, State.of(observation)
        power_kw = math.nan if state.battery_stale else state.battery_kw
        grid_kw = math.nan if state.grid_stale else state.net_load_kw + power_kw
        limits = [
            ("charging", power_kw, settings.max_charge_kw),
            ("discharging", -power_kw, settings.max_discharge_kw),
            ("import", grid_kw, settings.import_limit_kw),
            ("export", -grid_kw, settings.export_limit_kw),
        ]
        # In this order `max` passes NaN on.
        return [Load(name, max(kw, 0.0), limit, "kW") for name, kw, limit in limits if limit]

    def states(self, observation: Observation) -> Mapping[str, str]:
        state = State.of(observation)
        word = "charging" if state.battery_kw > 0 else "discharging"
        if abs(state.battery_kw) < _IDLE * self._settings.max_charge_kw:
            word = "idle"
        return {BATTERY: "unreachable" if state.battery_stale else word}
