"""One device, driven by its profile."""

import asyncio
import logging
import math
from collections.abc import Collection, Mapping

from steadyhand.hal.modbus.errors import DeviceError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.modbus.poller import Device
from steadyhand.hal.profiles.model import Profile
from steadyhand.hal.profiles.reader import Reader
from steadyhand.hal.profiles.writer import Writer

log = logging.getLogger(__name__)

_OLDEST_S = 10.0
_MOVES_TO_TRUST = 3  # some devices filter their values, and those may well hold still


class ProfileDevice(Device):
    """Besides the plant's fields, it heeds the points `watchdog_s` and `watchdog_left_s`."""

    def __init__(
        self,
        name: str,
        link: Link,
        profile: Profile,
        fields: Collection[str],
        *,
        fallback: float,
        watchdog_s: float,
    ) -> None:
        self.link = link
        self.watchdog_s = watchdog_s
        self.closing_s = 2 * profile.pacing.write_pause
        self._name = name
        self._profile = profile
        wanted = {*fields, *profile.writes, "watchdog_s", "watchdog_left_s"}
        points = {
            n: p for n, p in profile.points.items() if n in wanted or p.required or p.restless
        }
        self._aged = {name: point.aged_by for name, point in points.items() if point.aged_by}
        self._counted = {name: point.counts_as for name, point in points.items() if point.counts_as}
        self._required = [name for name, point in points.items() if point.required]
        self._restless = [name for name, point in points.items() if point.restless]
        self._reader = Reader(link, profile, [*points, *self._aged.values()])
        self._writer = Writer(
            name, link, profile, self._reader, fallback=fallback, watchdog_s=watchdog_s
        )
        self.requests = self._reader.requests
        self._last: Mapping[str, float] = {}
        self._rises = dict.fromkeys(self._counted, 0)
        self._moves, self._moved_at = 0, 0.0
        self._warned = False

    async def read(self) -> Mapping[str, float] | None:
        if not await self._reader.step():
            return None
        readings = dict(self._reader.values)
        for name in self._required:
            if math.isnan(readings[name]):
                raise DeviceError(f"its {name} is missing or implausible")
        for name, age in self._aged.items():
            if readings[age] > _OLDEST_S:
                readings[name] = math.nan
        for name, counter in self._counted.items():
            self._rises[name] += readings[name] > 0 and not self._last.get(name)
            readings[counter] = self._rises[name]
        if self._restless:
            self._refuse_if_frozen(readings)
        if command := self._profile.roles.get("command"):
            readings[command] = self._writer.in_force()
        if self._profile.watchdog:
            self._learn_watchdog(readings)
        self._last = readings
        readings["watchdog_s"] = self.watchdog_s
        return readings

    def write_due(self, command: float) -> float:
        return self._writer.due_at(command)

    async def write(self, command: float) -> bool:
        return await self._writer.write(command)

    async def release(self, safe: float) -> None:
        await self._writer.release(safe)

    def forget(self) -> None:
        self._reader.restart()
        self._writer.forget()

    def _refuse_if_frozen(self, readings: Mapping[str, float]) -> None:
        now = asyncio.get_running_loop().time()
        if any(abs(readings[n] - self._last.get(n, math.nan)) > 0 for n in self._restless):
            self._moves, self._moved_at = self._moves + 1, now
        elif self._moves >= _MOVES_TO_TRUST and now - self._moved_at > _OLDEST_S:
            raise DeviceError("its values have frozen")

    def _learn_watchdog(self, readings: Mapping[str, float]) -> None:
        timeout_s = readings.get("watchdog_s", math.nan)
        if (left_s := readings.get("watchdog_left_s", 0)) > 0:
            since_s = self._reader.asked_at["watchdog_left_s"] - self._writer.fed_at
            timeout_s = left_s + since_s if 0 <= since_s < math.inf else math.nan
        if timeout_s == 0:
            self.watchdog_s = math.nan  # it is switched off, until it has been armed
        elif timeout_s > 0:
            self.watchdog_s = self._writer.watchdog_s = timeout_s
            if timeout_s < self._profile.shortest_watchdog_s and not self._warned:
                self._warned = True
                log.warning(
                    "%s: its watchdog of %.3g s is too short to keep fed. Set %.3g s or more.",
                    self._name,
                    timeout_s,
                    self._profile.shortest_watchdog_s,
                )
