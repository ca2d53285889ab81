"""The cells and inverter, with what the plant's model leaves out."""

from steadyhand.plugins.plants.battery.settings import StoreSettings

_HIDDEN_LOSS = 0.02  # each way, beyond the declared efficiency
_STANDBY_PER_H = 0.001  # of the capacity: 10 W for 10 kWh
_TAPER_FROM, _TAPER_TO = 0.9, 0.1  # the share of charge, and of full power when full


class Pack:
    def __init__(self, settings: StoreSettings, share: float, *, ideal: bool) -> None:
        self.ideal = ideal
        self.capacity_kwh = settings.capacity_kwh
        self.energy_kwh = share * settings.capacity_kwh
        kept = 1 if ideal else 1 - _HIDDEN_LOSS
        self.into = settings.charge_efficiency * kept
        self.out_of = settings.discharge_efficiency * kept
        self.standby_kw = 0 if ideal else _STANDBY_PER_H * settings.capacity_kwh
        self._rated_kw = settings.max_charge_kw

    @property
    def percent(self) -> float:
        """The state of charge, as it is reported."""
        exact = 100 * self.energy_kwh / self.capacity_kwh
        return exact if self.ideal else round(exact)

    def power_kw(self, command_kw: float, hours: float) -> float:
        """Return the mean AC power over the coming time. It stops by itself when full or empty."""
        if not self.ideal:
            left = (1 - self.energy_kwh / self.capacity_kwh) / (1 - _TAPER_FROM)
            if left < 1:
                command_kw = min(command_kw, self._rated_kw * (_TAPER_TO + (1 - _TAPER_TO) * left))
        spare_kw = self.energy_kwh / hours - self.standby_kw
        # An empty pack takes its standby power from the grid.
        least_kw = -spare_kw * self.out_of if spare_kw > 0 else -spare_kw / self.into
        most_kw = (self.capacity_kwh / hours - spare_kw) / self.into
        return min(max(command_kw, least_kw), most_kw)

    def run(self, power_kw: float, hours: float) -> float:
        """Return the energy that went into the cells or, if negative, came out to be used."""
        moved_kwh = hours * (power_kw * self.into if power_kw > 0 else power_kw / self.out_of)
        self.energy_kwh = max(0.0, self.energy_kwh + moved_kwh - self.standby_kw * hours)
        return moved_kwh
