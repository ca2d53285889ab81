"""The `sunspec` driver."""

from collections.abc import Sequence

from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.driver import LEASE_PERIODS
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.storage import GRID, POWER, StorageDriver
from steadyhand.hal.sunspec.device import SunSpecDevice
from steadyhand.hal.sunspec.settings import SunSpecSettings
from steadyhand.runtime.extras import require
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import format_duration


class SunSpecDriver(StorageDriver[SunSpecSettings]):
    Settings = SunSpecSettings

    def make_device(self, name: str, settings: SunSpecSettings, bus: Bus) -> SunSpecDevice:
        require("sunspec", "sunspec2")
        self.refuse_other_parts(name, POWER, GRID)
        fields = self.positions(name)
        if GRID in fields and not settings.reads_meter:
            message = 'missing. Give "import" or "export": what a positive power means on it.'
            raise InputError(Problem("meter_positive", message))
        return SunSpecDevice(name, Link(bus, settings.unit_id), settings, fields)

    def describe(self) -> Sequence[str]:
        batteries = (name for name in self.settings if POWER in self.positions(name))
        return [f"{name} (SunSpec): {self._on_losing_the_loop(name)}" for name in batteries]

    def _on_losing_the_loop(self, name: str) -> str:
        if not (revert_s := self.settings[name].revert_after):
            return "It cannot revert by itself. If the loop dies, it keeps its last power for good."
        lapse = format_duration(LEASE_PERIODS * self.plant.context.period_s + revert_s)
        return (
            f"If the loop hangs or dies, it reverts to its own rule within {lapse}. If it turns "
            "out to have no reversion timer, it is not commanded."
        )
