"""Commands a battery's power through model 704 or 124, under the device's reversion timer.

The timer and the other settings may be held in flash, so they are written only if they differ,
and a few times a day at most. Control is enabled only once the timer has read back.
"""

import asyncio
import math
from typing import Any, ClassVar

from steadyhand.hal.modbus.errors import DeviceError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.profiles.model import Profile
from steadyhand.hal.profiles.reader import Reader
from steadyhand.hal.profiles.writer import Writer
from steadyhand.hal.sunspec.models import Model, scaled

_GIVEN_UP_S = 60.0  # a stored write that is this far off has used up its day's count


class Control:
    timer: ClassVar[str]
    setpoint: ClassVar[str]
    """Where the 32 bits of the command begin."""
    enable: ClassVar[tuple[str, int]]
    stored: ClassVar[dict[str, int]]
    needs: ClassVar[tuple[str, ...]]
    """What the command is worked out from."""

    def __init__(self, name: str, link: Link, model: Model, revert_s: float) -> None:
        self.model = model
        self._link = link
        self._revert_s = revert_s
        stored = {self.timer: revert_s, **self.stored}
        live = {self.setpoint: "command", self.enable[0]: self.enable[1]}
        points = {n: self._table(n) | {"required": True} for n in (*stored, *live, *self.needs)}
        shared = {"title": name, "points": points, "pacing": {"most_gap": 125}}
        setup = Profile.model_validate(shared | {"writes": self._writes(stored, stored=True)})
        watchdog = {"timeout": f"{revert_s}s", "fed_by": self.setpoint} if revert_s else None
        control = Profile.model_validate(
            shared | {"writes": self._writes(live, stored=False), "watchdog": watchdog}
        )
        self._reader = Reader(link, control, points)
        self._setup, self._control = (
            Writer(name, link, profile, self._reader, fallback=0, watchdog_s=revert_s)
            for profile in (setup, control)
        )

    def raw(self, power_kw: float, values: dict[str, float]) -> float:
        """Return the setpoint's registers as one number, or NaN if it cannot be worked out."""
        raise NotImplementedError

    async def refresh(self) -> bool:
        """Read the model, and return whether it is more than listed."""
        while not await self._reader.step():
            pass
        return not math.isnan(self.raw(0.0, self._reader.values))

    def refuse_if_it_cannot_revert(self) -> None:
        given_up = self._setup.due_at(0) > asyncio.get_running_loop().time() + _GIVEN_UP_S
        if not self._armed() and given_up:
            raise DeviceError(
                f"it does not keep its reversion timer {self.timer}, so it is not commanded. To do "
                'without, give it revert_after = "0"'
            )

    def write_due(self, power_kw: float) -> float:
        raw = self.raw(power_kw, self._reader.values)
        ready = self._armed() and not math.isnan(raw)
        return min(self._setup.due_at(0), self._control.due_at(raw) if ready else math.inf)

    async def write(self, power_kw: float) -> bool:
        if self._setup.due_at(0) <= self.write_due(power_kw):
            return await self._setup.write(0)
        return await self._control.write(self.raw(power_kw, self._reader.values))

    async def release(self) -> None:
        """Hand the battery back to the inverter's own rule."""
        address = self.model.register(self.enable[0]).address
        await self._link.write("holding", address, [0], multiple=True)

    def forget(self) -> None:
        self._reader.restart()
        self._control.forget()

    def _armed(self) -> bool:
        return not self._revert_s or self._reader.values[self.timer] == self._revert_s

    def _table(self, name: str) -> dict[str, Any]:
        register = self.model.register(name)
        kind = "i32" if name == self.setpoint else register.type
        return {"address": register.address, "type": kind}

    def _writes(self, values: dict[str, Any], *, stored: bool) -> dict[str, Any]:
        common = {"stored": stored, "multiple": True}
        return {name: self._table(name) | common | {"value": v} for name, v in values.items()}


class Setpoint(Control):
    """Model 704: watts, positive when generating. On reversion the setpoint is disabled."""

    timer, setpoint, enable = "WSetRvrtTms", "WSet", ("WSetEna", 1)
    stored: ClassVar = {"WSetEnaRvrt": 0, "WSetMod": 1}
    needs = ("WSet_SF",)

    def raw(self, power_kw: float, values: dict[str, float]) -> float:
        return -1000 * power_kw / scaled(1, values["WSet_SF"])

    def _armed(self) -> bool:
        """Without these, the setpoint would be taken as a percentage, or outlast the timer."""
        values = self._reader.values
        reverts = not self._revert_s or values["WSetEnaRvrt"] == 0
        return super()._armed() and reverts and values["WSetMod"] == 1


class Rates(Control):
    """Model 124: a limit each way, in percent. A negative one forces the other direction."""

    timer, setpoint, enable = "InOutWRte_RvrtTms", "OutWRte", ("StorCtl_Mod", 0b11)
    stored: ClassVar = {"ChaGriSet": 1}
    needs = ("WChaMax", "WChaMax_SF", "InOutWRte_SF")

    def raw(self, power_kw: float, values: dict[str, float]) -> float:
        most_kw = scaled(values["WChaMax"], values["WChaMax_SF"]) / 1000
        step = scaled(1, values["InOutWRte_SF"])
        if not most_kw * step > 0:
            return math.nan
        most = min(100 / step, 0x7FFF)
        counts = math.trunc(round(min(max(100 * power_kw / most_kw / step, -most), most), 6))
        # OutWRte and InWRte go in one request: with one changed, they would contradict each other.
        return -counts * 0x10000 + (counts & 0xFFFF)


CONTROLS: dict[int, type[Control]] = {704: Setpoint, 124: Rates}
