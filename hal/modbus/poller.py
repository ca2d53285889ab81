"""Keeps one device read and commanded, for as long as the loop renews its lease."""

import asyncio
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from steadyhand.hal.modbus.errors import DeviceError, LinkError
from steadyhand.hal.modbus.link import Link

log = logging.getLogger(__name__)

SOON_S = 1e-5
"""Times this close count as the same, since timers and sums of floats are not exact."""


class Device(Protocol):
    """What a driver knows of one device. Times are the event loop's.

    `read` and `write` raise `DeviceError`. They take turns, so keep each to about one request.
    """

    link: Link
    requests: int
    """How many requests one poll takes."""
    watchdog_s: float
    """How long it keeps a command once contact is lost. NaN if it does so for ever."""
    closing_s: float = 0.0
    """How long its pacing can hold up a last command."""

    async def read(self) -> Mapping[str, float] | None:
        """Carry a poll on. Return the readings by field once it is whole; NaN is missing."""

    def write_due(self, command: float) -> float:
        """Return when it next needs a write, to take `command` or to keep it. May be infinite."""

    async def write(self, command: float) -> bool:
        """Make the most urgent write. Return whether there is a change to read back."""

    async def release(self, safe: float) -> None:
        """Leave it at `safe`: the loop is stopping."""

    def forget(self) -> None:
        """Contact was lost. Begin the poll again, and take nothing that was written to hold."""


@dataclass(slots=True)
class Schedule:
    """What all of a driver's pollers go by."""

    poll_s: float
    lease_until: float = -math.inf
    rest_until: float = -math.inf
    """A simulation may skip the polls that no tick will see."""
    failing: dict[object, set[str]] = field(default_factory=dict)
    """By bus, the devices that do not answer."""


class Poller:
    def __init__(
        self,
        name: str,
        device: Device,
        schedule: Schedule,
        publish: Callable[[Mapping[str, float], float], None],
        *,
        shares_bus: bool,
    ) -> None:
        self.name = name
        self.device = device
        self.command: float | None = None
        self.tried = asyncio.Event()
        """Set once the first poll has ended, well or badly."""
        self._schedule = schedule
        self._publish = publish
        self._shares_bus = shares_bus
        self._failing = schedule.failing.setdefault(device.link.bus, set())
        self._alarm: asyncio.Future[None] | None = None
        self._poll_at = self._polled_at = -math.inf
        self._asked_at: float | None = None
        self._recognised = self._answering = self._read_back = self._stopping = False
        self._fault = ""

    def wake(self) -> None:
        if self._alarm and not self._alarm.done():
            self._alarm.set_result(None)

    def hurry(self) -> None:
        """Poll now, unless a poll has just begun or the device is being left alone."""
        if self._answering and self._polled_at < asyncio.get_running_loop().time() - SOON_S:
            self._poll_at = -math.inf
        self.wake()

    def stop(self, safe: float | None) -> None:
        """Make `run` command `safe`, if given, and return."""
        self.command, self._stopping = safe, True
        self.wake()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        wrote = False
        while not self._stopping:
            now = loop.time()
            write_at, poll_at = self._write_due(), self._poll_due()
            if now >= self._schedule.lease_until:
                await self._sleep(loop, math.inf)
            elif min(write_at, poll_at) > now + SOON_S:
                await self._sleep(loop, min(write_at, poll_at))
            else:
                wrote = write_at <= now + SOON_S and not (wrote and poll_at <= now + SOON_S)
                try:
                    await (self._write() if wrote else self._read(now))
                except Exception as error:
                    self._fail(error, now, loop.time())
        await self._release()

    def _write_due(self) -> float:
        # Nothing is written to a device until it has read as what the site says it is.
        if self.command is None or not (self._recognised and self._answering):
            return math.inf
        return self.device.write_due(self.command)

    def _poll_due(self) -> float:
        if self._asked_at is not None or (self._read_back and not self._fault):
            return -math.inf
        rest_until = self._schedule.rest_until
        if self.device.watchdog_s > 0:
            rest_until = min(rest_until, self._polled_at + self.device.watchdog_s / 2)
        return max(self._poll_at, rest_until)

    async def _write(self) -> None:
        assert self.command is not None
        self._read_back |= await self.device.write(self.command)

    async def _read(self, now: float) -> None:
        if self._asked_at is None:
            self._asked_at = self._polled_at = now
            self._poll_at, self._read_back = now + self._schedule.poll_s, False
        if (readings := await self.device.read()) is None:
            return
        self._publish(readings, self._asked_at)
        self._asked_at = None
        self._recognised = self._answering = True
        self.tried.set()
        if self._fault:
            log.info("%s: answers again.", self.name)
            self._failing.discard(self.name)
            self._fault = ""

    def _fail(self, error: Exception, began: float, now: float) -> None:
        if not self._fault:
            self._fault = str(error) or repr(error)
            link, bug = self.device.link, not isinstance(error, DeviceError)
            advice = f"Check {link.bus.address} and the unit id (now {link.unit})."
            log.warning("%s: %s. %s", self.name, self._fault, advice, exc_info=bug)
        self._asked_at, self._read_back = None, False
        self._answering = isinstance(error, DeviceError) and not isinstance(error, LinkError)
        self._poll_at = began + self._schedule.poll_s
        self.device.forget()
        self.tried.set()
        if self._shares_bus and not self._answering:
            # However many are dead, their timeouts together take about half of the bus.
            self._failing.add(self.name)
            cost_s = min(now - began, self.device.link.bus.timeout_s)
            self._poll_at = max(self._poll_at, now + cost_s * (2 * len(self._failing) - 1))

    async def _release(self) -> None:
        if self.command is None:
            return
        problem = "it never answered"
        for _ in range(2 * self._recognised):  # the first try may only find a dead connection
            try:
                await self.device.release(self.command)
                return
            except DeviceError as error:
                problem = str(error)
        log.warning("%s: could not be left safe: %s. Check the device.", self.name, problem)

    async def _sleep(self, loop: asyncio.AbstractEventLoop, until: float) -> None:
        self._alarm = loop.create_future()
        timer = loop.call_at(until, self.wake) if until < math.inf else None
        await self._alarm
        if timer:
            timer.cancel()
