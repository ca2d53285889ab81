"""What every Modbus driver shares: its buses, its pollers, the lease, and a safe stop."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Generic, TypeVar

from pydantic import Field, PlainValidator, ValidationInfo

from steadyhand.hal.background import Background
from steadyhand.hal.exclusive import claim
from steadyhand.hal.modbus.address import Address, parse_address
from steadyhand.hal.modbus.board import Board
from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.poller import Device, Poller, Schedule
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Driver, Plant
from steadyhand.runtime.problems import InputError, Problem, Problems, suggest
from steadyhand.runtime.settings import Duration, Section
from steadyhand.runtime.spaces import Action, Vector

log = logging.getLogger(__name__)

LEASE_PERIODS = 2
_LONGEST_POLL_S = 1.0
_LEAST_STALE_S = 3.0
_EXCHANGE_CHARACTERS = 60  # a request, a reply of twenty registers, and the gaps


def _address(text: object, info: ValidationInfo) -> Address:
    return parse_address(text, Path((info.context or {}).get("directory", "")))


class ModbusSettings(Section):
    at: Annotated[Address, PlainValidator(_address)] = Field(
        description='"tcp://HOST:502", "rtu+tcp://HOST:PORT" or "rtu:///dev/ttyUSB0?baud=9600".'
    )
    unit: int | None = Field(
        None, ge=0, le=255, strict=True, description="Its unit id. Default: its model's usual one."
    )
    timeout: Duration = Field(1.0, ge=0.01, le=60, description="How long a reply may take.")
    stale_after: Duration | None = Field(
        None, gt=0, description="When its readings are too old. Default: 3 s, or more if paced."
    )

    @property
    def address(self) -> Address:
        """`at`, with the model's serial settings where it gives none."""
        return self.at.with_line(9600, "N")


Model = TypeVar("Model", bound=ModbusSettings)


class ModbusDriver(Driver, Generic[Model]):
    """Subclass it, with `Settings` and `make_device`."""

    binds_parts = True
    """Each device is a part of the plant, so a part with none is a mistake."""

    def __init__(self, plant: Plant, devices: Mapping[str, Model]) -> None:
        self.plant = plant
        self.settings = devices
        self.schedule = Schedule(min(plant.context.period_s, _LONGEST_POLL_S))
        self.buses: dict[str, Bus] = {}
        self.devices: dict[str, Device] = {}
        self._units: dict[Bus, dict[int, str]] = defaultdict(dict)
        problems = Problems()
        for name, settings in devices.items():
            with problems.under(name):
                self._add(name, settings)
        problems.raise_any()
        self._read_only = False
        self._pollers: list[Poller] = []
        self._commands: list[int | None] = []
        self._cleanup = ExitStack()

    def make_device(self, name: str, settings: Model, bus: Bus) -> Device:
        """Return the device, touching nothing. Raise `InputError` if it does not suit its part."""
        raise NotImplementedError

    def positions(self, name: str) -> Mapping[str, int]:
        """Return where in the readings each of a device's fields goes."""
        return self.plant.readings.positions(name)

    def command_index(self, name: str) -> int | None:
        """Return which value of the action a device takes, if any."""
        parts = self.plant.action.field.parts
        return parts.index(name) if name in parts else None

    def observe(self) -> None:
        self._read_only = True

    def round_s(self, bus: Bus) -> float:
        """Return the least time in which every device on a bus can be polled once."""
        exchange_s = _EXCHANGE_CHARACTERS * bus.address.character_s
        return sum(d.requests * (d.link.pause_s + exchange_s) for d in self._neighbours(bus))

    def stale_after_s(self, name: str) -> float:
        """A value is two rounds old when replaced, and dead neighbours can double a round."""
        bus = self.devices[name].link.bus
        waits = 2 if len(self._neighbours(bus)) == 1 else 4
        least_s = max(_LEAST_STALE_S, self.schedule.poll_s + waits * bus.timeout_s)
        return self.settings[name].stale_after or least_s + 4 * self.round_s(bus)

    def start(self, background: Background | None = None) -> None:
        """A simulation gives its own `background`, which runs on simulated time."""
        with ExitStack() as stack:
            if background is None:
                background = Background()
                stack.callback(background.stop)
                if not self._read_only:
                    stack.enter_context(claim(self._identities()))
            self._background = background
            background.wait(self._start())
            self._cleanup = stack.pop_all()

    def read(self, tick: Tick) -> Vector:
        loop = self._background.loop
        now = loop.time()
        lapsed = now >= self.schedule.lease_until
        self.schedule.lease_until = now + LEASE_PERIODS * self.plant.context.period_s
        if lapsed:
            loop.call_soon_threadsafe(self.hurry)
        return self._board.copy(now)

    def write(self, action: Action) -> None:
        if not self._read_only:
            self._background.loop.call_soon_threadsafe(self._command, action.tolist())

    def close(self, safe: Action) -> None:
        with self._cleanup:
            self._background.wait(self._stop(safe.tolist()))

    def hurry(self) -> None:
        """Poll every device now. Call it on the background's loop."""
        for poller in self._pollers:
            poller.hurry()

    def _add(self, name: str, settings: Model) -> None:
        if not self.positions(name):
            hint = suggest(name, self.plant.readings.parts)
            raise InputError(Problem("", f"the plant has no such part. {hint}"))
        address = settings.address
        bus = self.buses.setdefault(str(address), Bus(address, settings.timeout))
        bus.timeout_s = max(bus.timeout_s, settings.timeout)
        if bus.address != address:
            message = "another device on this line has another baud rate, parity or echo."
            raise InputError(Problem("at", f"{message} Give all of them the same in `at`."))
        device = self.make_device(name, settings, bus)
        if address.rtu and not device.link.unit:
            raise InputError(Problem("unit", "on RTU, 0 addresses every device. Give its own id."))
        if (other := self._units[bus].setdefault(device.link.unit, name)) != name:
            message = f"{other} is unit {device.link.unit} at {address} too. Give each its own."
            raise InputError(Problem("unit", message))
        self.devices[name] = device

    def _neighbours(self, bus: Bus) -> list[Device]:
        return [self.devices[name] for name in self._units[bus].values()]

    def _identities(self) -> dict[str, str]:
        """A serial line has room for one master, whichever units it asks for."""
        places = {bus: bus.address.identity() for bus in self.buses.values()}
        holders = {
            places[d.link.bus] + ("" if d.link.bus.address.serial else f" unit {d.link.unit}"): name
            for name, d in self.devices.items()
        }
        return {name: identity for identity, name in holders.items()}

    async def _start(self) -> None:
        self._board = Board(self.plant.readings, {n: self.positions(n) for n in self.devices})
        patience_s = 0.0
        for name, device in self.devices.items():
            stale_after_s, post = self.stale_after_s(name), partial(self._board.post, name)
            patience_s = max(patience_s, stale_after_s)
            self._board.expect(name, stale_after_s, device.watchdog_s)
            shared = len(self._units[device.link.bus]) > 1
            self._pollers.append(Poller(name, device, self.schedule, post, shares_bus=shared))
            self._commands.append(self.command_index(name))
        loop = asyncio.get_running_loop()
        self.schedule.lease_until = loop.time() + patience_s
        self._tasks = [asyncio.create_task(poller.run()) for poller in self._pollers]
        await _within(patience_s, [asyncio.create_task(p.tried.wait()) for p in self._pollers])

    def _command(self, action: list[float]) -> None:
        for poller, index in zip(self._pollers, self._commands, strict=True):
            if index is not None and poller.command != action[index]:
                poller.command = action[index]
                poller.wake()

    async def _stop(self, safe: list[float]) -> None:
        for poller, index in zip(self._pollers, self._commands, strict=True):
            poller.stop(None if index is None or self._read_only else safe[index])
        deadline_s = max(self.stale_after_s(n) + d.closing_s for n, d in self.devices.items())
        await _within(deadline_s + 1, self._tasks)
        for poller, task in zip(self._pollers, self._tasks, strict=True):
            if task.cancelled() and poller.command is not None:
                log.warning("%s: could not be left safe in time. Check the device.", poller.name)
        for bus in self.buses.values():
            bus.close()
        await asyncio.sleep(0)  # transports close on the loop's next turn


async def _within(deadline_s: float, tasks: Sequence[asyncio.Task[object]]) -> None:
    _, late = await asyncio.wait(tasks, timeout=deadline_s)
    for task in late:
        task.cancel()
    await asyncio.gather(*late, return_exceptions=True)
