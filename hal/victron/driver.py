"""The `victron` driver. ESS holds the grid at a setpoint, so that follows the load at each poll."""

import math
from collections.abc import Mapping, Sequence

from pydantic import Field

from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.errors import DeviceError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.modbus.poller import Device
from steadyhand.hal.profiles.reader import Reader
from steadyhand.hal.profiles.writer import Writer
from steadyhand.hal.storage import CHARGE, GRID, POWER, StorageDriver, StorageSettings
from steadyhand.hal.victron.system import EXTERNAL_CONTROL, GRIDS, LOADS, PV, SYSTEM


class VictronSettings(StorageSettings):
    meter: bool = Field(True, description="Whether it stands for the site's grid meter too.")

    @property
    def reads_meter(self) -> bool:
        return self.meter

    @property
    def unit_id(self) -> int:
        return SYSTEM.unit if self.unit is None else self.unit


class Gx(Device):
    """Its battery power is measured as DC, so the AC power is taken from the site's balance."""

    watchdog_s = math.nan

    def __init__(self, name: str, link: Link) -> None:
        self.link = link
        self._reader = Reader(link, SYSTEM, SYSTEM.points)
        self._writer = Writer(name, link, SYSTEM, self._reader, fallback=0, watchdog_s=math.nan)
        self.requests = self._reader.requests
        self._net_load_w = math.nan

    async def read(self) -> Mapping[str, float] | None:
        if not await self._reader.step():
            return None
        values = self._reader.values
        if values["ess_mode"] == EXTERNAL_CONTROL:
            raise DeviceError("ESS is set to external control, and ignores the grid setpoint")
        # The first line must be there. The others, and solar, exist only on some sites.
        grid_w = values[GRIDS[0]] + self._total(GRIDS[1:])
        self._net_load_w = values[LOADS[0]] + self._total(LOADS[1:]) - self._total([*PV, "dc_pv_w"])
        power_w = grid_w - self._net_load_w
        return {CHARGE: values["charge_pct"], POWER: power_w / 1000, GRID: grid_w / 1000}

    def write_due(self, command: float) -> float:
        return self._writer.due_at(self._setpoint_w(command))

    async def write(self, command: float) -> bool:
        await self._writer.write(self._setpoint_w(command))
        return False  # a poll now would bring a new load, and so another write

    async def release(self, safe: float) -> None:
        """A setpoint of 0 is ESS's own rule, self-consumption."""
        await self._writer.release(0)

    def forget(self) -> None:
        self._net_load_w = math.nan
        self._reader.restart()
        self._writer.forget()

    def _setpoint_w(self, power_kw: float) -> float:
        """With the load unknown, ESS is left to its own rule."""
        return 0.0 if math.isnan(self._net_load_w) else 1000 * power_kw + self._net_load_w

    def _total(self, names: Sequence[str]) -> float:
        return sum(value for name in names if not math.isnan(value := self._reader.values[name]))


class VictronDriver(StorageDriver[VictronSettings]):
    Settings = VictronSettings

    def make_device(self, name: str, settings: VictronSettings, bus: Bus) -> Gx:
        self.refuse_other_parts(name, POWER)
        return Gx(name, Link(bus, settings.unit_id))

    def describe(self) -> Sequence[str]:
        return [
            f"{name} (Victron GX): It cannot revert by itself. If the loop or the link dies, it "
            "holds the grid at the last setpoint until it is restarted, within ESS's own limits."
            for name in self.settings
        ]
