"""The battery's dynamics, cost and limits over one tick. With p its AC power and g the grid's:

x' = x + (η_c·p if p > 0, else p/η_d)·Δt        g = net load + p
cost = (import price if g > 0, else export price)·g·Δt + wear·|x' − x|
"""

from steadyhand.plugins.plants.battery.fields import State
from steadyhand.plugins.plants.battery.settings import BatterySettings

_STEER_BACK_H = 0.25  # a charge outside its limits is not corrected faster, lest it chatter


class Model:
    def __init__(self, settings: BatterySettings, period_s: float) -> None:
        self.settings = settings
        self.tick_h = period_s / 3600
        low, high = settings.charge_range
        self.low_kwh, self.high_kwh = low * settings.capacity_kwh, high * settings.capacity_kwh
        self._into, self._out_of = settings.charge_efficiency, settings.discharge_efficiency

    def stored_kw(self, power_kw: float) -> float:
        """Return how fast the stored energy changes at this AC power."""
        return power_kw * self._into if power_kw > 0 else power_kw / self._out_of

    def power_for(self, change_kwh: float, hours: float) -> float:
        """Return the AC power that changes the stored energy by so much in so long."""
        return (change_kwh / self._into if change_kwh > 0 else change_kwh * self._out_of) / hours

    def after(self, energy_kwh: float, power_kw: float, ticks: int = 1) -> float:
        energy_kwh += self.stored_kw(power_kw) * self.tick_h * ticks
        return min(max(energy_kwh, 0.0), self.settings.capacity_kwh)

    def cost(self, state: State, power_kw: float) -> float:
        grid_kw = state.net_load_kw + power_kw
        price = state.import_price if grid_kw > 0 else state.export_price
        wear = self.settings.wear_per_kwh * abs(self.stored_kw(power_kw))
        return (price * grid_kw + wear) * self.tick_h

    def limit(self, state: State, power_kw: float) -> tuple[float, str | None]:
        """Return the nearest feasible power, and the limit that bit.

        Where limits conflict, the battery's own come first, then the grid's, and last the return
        of a charge that has strayed outside its limits.
        """
        settings, energy_kwh, net_kw = self.settings, state.energy_kwh, state.net_load_kw
        to_low_kwh, to_high_kwh = self.low_kwh - energy_kwh, self.high_kwh - energy_kwh
        steer_h = max(self.tick_h, _STEER_BACK_H)
        low_kw = self.power_for(to_low_kwh, steer_h if to_low_kwh > 0 else self.tick_h)
        high_kw = self.power_for(to_high_kwh, steer_h if to_high_kwh < 0 else self.tick_h)
        limited_kw, reason = power_kw, None
        for least_kw, most_kw, name in (
            (low_kw, high_kw, "a charge limit"),
            (-settings.export_limit_kw - net_kw, settings.import_limit_kw - net_kw, "a grid limit"),
            (min(low_kw, 0.0), max(high_kw, 0.0), "a charge limit"),
            (-settings.max_discharge_kw, settings.max_charge_kw, "the inverter's power"),
        ):
            if not least_kw <= limited_kw <= most_kw:
                limited_kw, reason = min(max(limited_kw, least_kw), most_kw), name
        return limited_kw, reason if abs(limited_kw - power_kw) > 1e-6 else None
