"""An emulated SunSpec battery inverter or grid meter, built from the same model definitions."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence

from steadyhand.hal.modbus.errors import RefusedError
from steadyhand.hal.modbus.link import Table
from steadyhand.hal.storage import CHARGE, GRID, POWER
from steadyhand.hal.sunspec.controls import CONTROLS
from steadyhand.hal.sunspec.discovery import BASES, END, MARKER
from steadyhand.hal.sunspec.models import Model, definition
from steadyhand.hal.sunspec.settings import SunSpecSettings
from steadyhand.simulators.modbus.server import NO_REGISTER, Emulated
from steadyhand.simulators.modbus.wire import ModbusWire
from steadyhand.simulators.modbus.world import Part

_MODELS = {704: (701, 704, 713), 124: (103, 124, 802), None: (103, 124, 701, 704, 713, 802)}
_MEASURED = {
    CHARGE: ((713, "SoC", 1), (802, "SoC", 1), (124, "ChaState", 1)),
    POWER: ((701, "W", -1000), (103, "W", -1000), (802, "W", -1000)),
    GRID: ((203, "W", 1000),),
}
_IN_RAM = {
    124: {"StorCtl_Mod": 0, "OutWRte": 10_000, "InWRte": 10_000},
    704: {"WSetEna": 0, "WSet": 0},
}
_IN_FLASH = {
    124: {"InOutWRte_RvrtTms": 0, "ChaGriSet": 0},
    704: {"WSetRvrtTms": 0, "WSetEnaRvrt": 0, "WSetMod": 0},
}


class SunSpecInverter(Emulated):
    """As delivered, its timers are off. Like some real ones, it rescales each value as it moves."""

    def __init__(self, part: Part, settings: SunSpecSettings) -> None:
        self.part = part
        self.units = (settings.unit_id,)
        self.fields = tuple(part.positions)
        self.flash_writes: Counter[str] = Counter()
        self._grid_sign = -1 if settings.meter_positive == "export" else 1
        ids = [1, *(_MODELS[settings.control] if POWER in self.fields else ())]
        self.models: dict[int, Model] = {}
        self._words = list(MARKER)
        for model_id in [*ids, *([203] if GRID in self.fields else [])]:
            self._add(model_id)
        self._words += [END, 0]
        self._timers: dict[int, asyncio.TimerHandle] = {}
        self._describe_itself()
        self.reboot()

    def read(self, unit: int, table: Table, address: int, count: int) -> Sequence[int]:
        start = address - BASES[0]
        if table != "holding" or not 0 <= start <= len(self._words) - count:
            raise RefusedError(NO_REGISTER)
        for field, value in self.part.distort(self.part.sense()).items():
            sign = self._grid_sign if field == GRID else 1
            for model_id, name, factor in _MEASURED[field]:
                self._show(model_id, name, value * factor * sign)
        if 704 in self.models:
            ends = self._timers[704].when() if 704 in self._timers else 0
            self.set(704, "WSetRvrtRem", math.ceil(max(0, ends - self.part.loop.time())))
        return self._words[start : start + count]

    def write(self, unit: int, table: Table, address: int, words: Sequence[int]) -> None:
        model, names = self._written(table, range(address, address + len(words)))
        self._words[address - BASES[0] : address - BASES[0] + len(words)] = words
        self.flash_writes.update(name for name in names if name not in _IN_RAM[model.id])
        if timer := self._timers.pop(model.id, None):
            timer.cancel()
        if (revert_s := self.get(model.id, CONTROLS[model.id].timer)) > 0:
            self._timers[model.id] = self.part.loop.call_later(revert_s, self._revert, model.id)
        self._obey()

    def reboot(self) -> None:
        if POWER in self.fields:
            self._reset(_IN_RAM)
            self._obey()

    def get(self, model_id: int, name: str) -> float:
        """Return a point's raw value, or NaN if it is not implemented."""
        if model_id not in self.models:
            return math.nan
        register = self.models[model_id].register(name)
        raw = register.unpack(self._words[register.address - BASES[0] : register.end - BASES[0]])
        return math.nan if raw == register.sentinel else float(raw)

    def set(self, model_id: int, name: str, raw: float | str) -> None:
        """Set a point's raw value. NaN makes it unimplemented."""
        if model_id in self.models:
            register = self.models[model_id].register(name)
            words = register.pack(register.sentinel if raw != raw else raw)
            self._words[register.address - BASES[0] : register.end - BASES[0]] = words

    def _add(self, model_id: int) -> None:
        known = definition(model_id)
        assert known is not None
        self.models[model_id] = Model(model_id, BASES[0] + len(self._words), known.length)
        self._words += [model_id, known.length, *[0] * known.length]
        for name, point in list(known.points.items())[2:]:
            if not point.kind.startswith(("acc", "string", "pad")):
                self.set(model_id, name, math.nan)

    def _describe_itself(self) -> None:
        self.set(1, "Mn", "Steadyhand")
        self.set(1, "Md", "Emulated inverter" if POWER in self.fields else "Emulated meter")
        self.set(1, "SN", self.part.name[:32])
        self._reset(_IN_FLASH)
        self.set(704, "WSet_SF", 0)
        self.set(124, "InOutWRte_SF", -2)
        if POWER in self.fields:
            self._show(124, "WChaMax", 1000 * max(map(abs, self.part.range)))

    def _reset(self, points: dict[int, dict[str, int]]) -> None:
        for model_id, values in points.items():
            for name, raw in values.items():
                self.set(model_id, name, raw)

    def _show(self, model_id: int, name: str, value: float) -> None:
        """Set a point with the finest scale factor at which it fits."""
        if model_id in self.models:
            factor = next((f for f in range(-2, 10) if abs(value) < 32_000 * 10.0**f), 0)
            self.set(model_id, str(self.models[model_id].points[name].scaled_by), factor)
            self.set(model_id, name, value if math.isnan(value) else round(value / 10.0**factor))

    def _written(self, table: Table, addresses: range) -> tuple[Model, list[str]]:
        """Return the points that a write covers. All must be controls that it implements."""
        for model in (self.models[i] for i in CONTROLS if i in self.models and table == "holding"):
            taken = [*_IN_RAM[model.id], *_IN_FLASH[model.id]]
            names = [name for name in taken if model.register(name).address in addresses]
            whole = sum(model.register(name).size for name in names) == len(addresses)
            if whole and not any(math.isnan(self.get(model.id, name)) for name in names):
                return model, names
        raise RefusedError(NO_REGISTER)

    def _revert(self, model_id: int) -> None:
        if model_id == 704:
            self.set(704, "WSetEna", int(self.get(704, "WSetEnaRvrt") == 1))
            self.set(704, "WSet", 0)
        else:
            self._reset({124: _IN_RAM[124]})
        self._obey()

    def _obey(self) -> None:
        power_kw = math.nan
        if self.get(704, "WSetEna") == 1:
            power_kw = -self.get(704, "WSet") / 1000 * (self.get(704, "WSetMod") == 1)
        elif (mode := self.get(124, "StorCtl_Mod")) > 0:
            count_kw = self.get(124, "WChaMax") * 10 ** self.get(124, "WChaMax_SF") / 1e7
            least_kw = -self.get(124, "OutWRte") * count_kw if int(mode) & 2 else -math.inf
            most_kw = self.get(124, "InWRte") * count_kw if int(mode) & 1 else math.inf
            power_kw = min(max(0.0, least_kw * (self.get(124, "ChaGriSet") == 1)), most_kw)
        low_kw, high_kw = self.part.range
        self.part.command(min(max(power_kw, low_kw), high_kw))  # NaN passes, for its own rule


class SunSpecWire(ModbusWire):
    emulate = staticmethod(SunSpecInverter)
