"""One SunSpec device, as a battery, a grid meter or both."""

import math
from collections.abc import Collection, Mapping, Sequence

from steadyhand.hal.modbus.errors import DeviceError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.modbus.poller import Device
from steadyhand.hal.storage import CHARGE, GRID, POWER
from steadyhand.hal.sunspec.controls import CONTROLS, Control, Rates
from steadyhand.hal.sunspec.discovery import discover, first
from steadyhand.hal.sunspec.models import INVERTERS, METERS, Model
from steadyhand.hal.sunspec.settings import SunSpecSettings

_CHARGE_POINTS = {713: "SoC", 802: "SoC", 124: "ChaState"}

Origin = tuple[Model, str, float]
"""A point, and what to multiply it by."""


class SunSpecDevice(Device):
    def __init__(
        self, name: str, link: Link, settings: SunSpecSettings, fields: Collection[str]
    ) -> None:
        self.link = link
        self.requests = len(fields) + (POWER in fields)
        self.watchdog_s = (settings.revert_after if POWER in fields else 0) or math.nan
        self._name = name
        self._settings = settings
        self._fields = fields
        self._origins: dict[str, Sequence[Origin]] = {}
        self._control: Control | None = None

    async def read(self) -> Mapping[str, float]:
        if not self._origins:
            self._origins = await self._survey()
        elif self._control:
            await self._control.refresh()
        if self._control:
            self._control.refuse_if_it_cannot_revert()
        return {field: await self._first_known(each) for field, each in self._origins.items()}

    def write_due(self, command: float) -> float:
        return self._control.write_due(command) if self._control and self._origins else math.inf

    async def write(self, command: float) -> bool:
        assert self._control is not None
        return await self._control.write(command)

    async def release(self, safe: float) -> None:
        if self._control:
            await self._control.release()

    def forget(self) -> None:
        """A device that comes back may have other firmware, so its models are found again."""
        self._origins = {}
        if self._control:
            self._control.forget()

    async def _first_known(self, origins: Sequence[Origin]) -> float:
        for model, point, factor in origins:
            if not math.isnan(value := await model.read(self.link, point)):
                return value * factor
        return math.nan

    async def _survey(self) -> dict[str, Sequence[Origin]]:
        models, origins = await discover(self.link), dict[str, Sequence[Origin]]()
        if POWER in self._fields:
            control = await self._find_control(models)
            # Model 124 commands the battery itself, which a hybrid's AC power does not show.
            ids = (802, *INVERTERS) if isinstance(control, Rates) else (*INVERTERS, 802)
            origins[CHARGE] = [
                (m, p, 1) for i, p in _CHARGE_POINTS.items() if (m := first(models, i))
            ]
            origins[POWER] = [(m, "W", -1e-3) for m in [first(models, *ids)] if m]
        if GRID in self._fields:
            factor = 1e-3 if self._settings.meter_positive == "import" else -1e-3
            origins[GRID] = [(m, "W", factor) for m in [first(models, *METERS)] if m]
        for field in (field for field, found in origins.items() if not found):
            raise DeviceError(f"none of its models ({_listed(models)}) gives {field}")
        return origins

    async def _find_control(self, models: Sequence[Model]) -> Control:
        """The same control is kept if it can be, since it counts the day's stored writes."""
        if (known := self._control) and known.model not in models:
            self._control = None
        for model_id in [self._settings.control] if self._settings.control else CONTROLS:
            if model := first(models, model_id):
                control = known if known and known.model == model else None
                revert_s = self._settings.revert_after
                control = control or CONTROLS[model_id](self._name, self.link, model, revert_s)
                if await control.refresh():
                    self._control = control
                    return control
        raise DeviceError(f"none of its models ({_listed(models)}) can command a battery")


def _listed(models: Sequence[Model]) -> str:
    return ", ".join(str(model.id) for model in models)
