"""What the drivers of batteries share: a device that may read the grid meter too."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from steadyhand.hal.modbus.driver import ModbusDriver, ModbusSettings
from steadyhand.runtime.problems import InputError, Problem

CHARGE, POWER, GRID = "battery_pct", "battery_kw", "grid_kw"
"""The readings. Power is positive into the battery and into the site."""


class StorageSettings(ModbusSettings):
    @property
    def reads_meter(self) -> bool:
        raise NotImplementedError


Model = TypeVar("Model", bound=StorageSettings)


class StorageDriver(ModbusDriver[Model]):
    @property
    def also_binds(self) -> Collection[str]:
        """The parts that its devices stand for, besides their own."""
        covered = any(
            GRID in self.positions(n) and POWER in self.positions(n) for n in self.settings
        )
        return [f.parts[0] for f in self.plant.readings.fields if covered and f.name == GRID]

    def positions(self, name: str) -> Mapping[str, int]:
        own = self.plant.readings.positions(name)
        grid = self.plant.readings.where.get(GRID)
        if POWER in own and self.settings[name].reads_meter and isinstance(grid, slice):
            return own | {GRID: grid.start}
        return own

    def refuse_other_parts(self, name: str, *fields: str) -> None:
        if not self.positions(name).keys() & set(fields):
            message = (
                f"this driver reads {' or '.join(fields)}, which {name} lacks. Choose another."
            )
            raise InputError(Problem("driver", message))
