"""From coarse and sometimes missing readings to an observation."""

import math

import numpy as np

from steadyhand.plugins.plants.battery.fields import State
from steadyhand.plugins.plants.battery.market import Market
from steadyhand.plugins.plants.battery.model import Model
from steadyhand.runtime.spaces import Layout, Observation, Readings

_SLOWEST_METER_S = 65.0
_FOLLOWS_WITHIN = 0.1  # of the rated power
_TAPERS_ABOVE, _FADES_BELOW = 0.8, 0.1
_PLAUSIBLE = 3  # times what the battery or the site is rated for
_UNKNOWN = State(*[0.0] * len(State._fields))._replace(battery_stale=1.0, grid_stale=1.0)


class Estimator:
    def __init__(self, model: Model, market: Market, layout: Layout) -> None:
        self._model = model
        self._settings = settings = model.settings
        self._market = market
        self._layout = layout
        self._rated_kw = max(settings.max_charge_kw, settings.max_discharge_kw)
        self._site_kw = self._rated_kw + settings.import_limit_kw + settings.export_limit_kw

    def estimate(
        self, previous: Observation | None, readings: Readings, applied_kw: float
    ) -> Observation:
        before = State.of(previous) if previous else _UNKNOWN
        ticks = readings.tick - previous.tick if previous else 0
        elapsed_s = ticks * self._model.tick_h * 3600
        percent, power_kw, *meter = readings.vector.tolist()
        stale = not (0 <= percent <= 101 and abs(power_kw) <= _PLAUSIBLE * self._rated_kw)
        if stale:
            energy_kwh, power_kw = self._model.after(before.energy_kwh, applied_kw, ticks), 0.0
        else:
            energy_kwh = self._energy_kwh(before, percent / 100, power_kw, ticks)
        astray = not (stale or before.battery_stale) and self._strays(
            percent / 100, power_kw, applied_kw
        )
        imports, exports, priced = self._market.ahead(readings.time)
        state = before._replace(
            energy_kwh=energy_kwh,
            battery_kw=power_kw,
            import_price=imports[0],
            export_price=exports[0],
            priced_slots=priced,
            battery_stale=stale,
            grid_stale=False,
            astray_s=before.astray_s + elapsed_s if astray else 0.0,
        )
        if meter:
            known = not (before.grid_stale or before.battery_stale)
            state = self._metered(state, meter[0], elapsed_s if known else math.inf)
        vector = np.concatenate([state, imports, exports])
        return Observation(self._layout, vector, readings.tick, readings.time)

    def _energy_kwh(self, before: State, share: float, power_kw: float, ticks: int) -> float:
        """Count the measured power, but stay within the step that the reading stands for."""
        capacity_kwh, half_step = self._settings.capacity_kwh, self._settings.charge_resolution / 2
        if not before.battery_stale:
            counted = self._model.after(before.energy_kwh, power_kw, ticks) / capacity_kwh
            share = min(max(counted, share - half_step), share + half_step)
        return min(share, 1.0) * capacity_kwh

    def _strays(self, share: float, power_kw: float, applied_kw: float) -> bool:
        """A battery that is nearly full or empty may do less than it is told."""
        excused = share > _TAPERS_ABOVE if applied_kw > 0 else share < _FADES_BELOW
        low_kw, high_kw = sorted((applied_kw, 0.0 if excused else applied_kw))
        slack_kw = _FOLLOWS_WITHIN * self._rated_kw
        return not low_kw - slack_kw <= power_kw <= high_kw + slack_kw

    def _metered(self, state: State, grid_kw: float, elapsed_s: float) -> State:
        """Act on a reading once: one that is only repeated predates the battery's last move."""
        if not abs(grid_kw) <= _PLAUSIBLE * self._site_kw:
            return state._replace(grid_stale=True)
        unchanged_s = state.unchanged_s + elapsed_s
        if state.battery_stale or (grid_kw == state.meter_kw and unchanged_s < _SLOWEST_METER_S):
            return state._replace(unchanged_s=min(unchanged_s, _SLOWEST_METER_S))
        net_kw = round(grid_kw - state.battery_kw, 9)
        return state._replace(net_load_kw=net_kw, meter_kw=grid_kw, unchanged_s=0.0)
