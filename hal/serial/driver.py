"""What the serial drivers share: one port for each device, served inside the tick itself.

There is no thread. A tick takes what has come, and leaves its command in the kernel's buffer.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, Field, ValidationInfo

from steadyhand.hal.exclusive import claim
from steadyhand.hal.serial.firmware import LONG_AGO_US
from steadyhand.hal.serial.port import Port
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Driver, Plant
from steadyhand.runtime.expiry import Expiry
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.settings import Section, format_duration
from steadyhand.runtime.spaces import Action, Layout, Vector

US_PER_S = 1_000_000

_BITS_PER_BYTE = 10
_LEASE_PERIODS = 2
_SHORTEST_LEASE_S = 0.1
_START_PATIENCE_S = 3.0  # many boards reboot when their port is opened
_GREET_EVERY_S = 0.02


def _beside_site(path: Path, info: ValidationInfo) -> Path:
    return (Path((info.context or {}).get("directory", "")) / path).absolute()


class SerialSettings(Section):
    port: Annotated[Path, AfterValidator(_beside_site)] = Field(
        description='The serial port, such as "/dev/ttyACM0".'
    )
    baud: int = Field(115_200, ge=300, le=12_000_000, description="Its speed. The format is 8N1.")


Settings = TypeVar("Settings", bound=SerialSettings)


class Link(Generic[Settings]):
    """The conversation with one device. Building it touches nothing."""

    sensors: list[int]
    """Where each value that the device reports lies in the plant's readings."""
    outputs: list[int]
    """Where each value that it takes lies in the action."""

    def __init__(self, name: str, plant: Plant, settings: Settings) -> None:
        self.name = name
        self.plant = plant
        self.settings = settings
        period_s = plant.context.period_s
        lease_s = max(_LEASE_PERIODS * period_s, _SHORTEST_LEASE_S)
        self.expiry = plant.expiry() or Expiry(period_s, lease_s, lease_s, ())
        self.timeout_us = min(round(self.expiry.timeout_s * US_PER_S), LONG_AGO_US)
        self.port = Port(name, settings.port, settings.baud)
        self.lockstep = False
        """Whether time is simulated, so that bytes take none."""

    def greet(self) -> bool:
        """Ask for readings at once, and return whether any have come."""
        raise NotImplementedError

    def read(self, tick: Tick, readings: Vector) -> None:
        """Fill in the readings that are fresh."""
        raise NotImplementedError

    def write(self, action: Action | None) -> None:
        """Send the action, if there is one, and ask for the next tick's readings."""
        raise NotImplementedError

    def stop(self, safe: Action) -> None:
        raise NotImplementedError

    def describe(self) -> str:
        raise NotImplementedError

    def safe_outputs(self) -> list[float]:
        return [float(value) for value in self.plant.safe(None)[self.outputs]]

    def lapsing_outputs(self) -> list[int]:
        parts = self.plant.action.field.parts
        lapsing = self.expiry.lapsing
        return [n for n, at in enumerate(self.outputs) if parts and parts[at] in lapsing]

    def transit_s(self, size: int) -> float:
        return size * _BITS_PER_BYTE / self.settings.baud

    def refuse_slower_than(self, limit_s: float, needed_s: float) -> None:
        if needed_s > limit_s:
            message = (
                f"an exchange takes {format_duration(needed_s)}, and must fit in "
                f"{format_duration(limit_s)}. Raise baud, or lengthen site.period."
            )
            raise InputError(Problem("baud", message))


def sensors_named(plant: Plant, names: Sequence[str], place: str) -> list[int]:
    return _positions(plant.readings, names, place)


def outputs_named(plant: Plant, names: Sequence[str], place: str) -> list[int]:
    """Outputs go by their part's name, or all together by the action's."""
    field = plant.action.field
    dotted = [name if name == field.name else f"{field.name}.{name}" for name in names]
    return _positions(Layout([field]), dotted, place)


def _positions(layout: Layout, names: Sequence[str], place: str) -> list[int]:
    try:
        return [at for name in names for at in range(layout.size)[layout.locate(name)]]
    except ValueError as error:
        raise InputError(Problem(place, str(error))) from None


class SerialDriver(Driver):
    link: ClassVar[type[Link[Any]]]

    def __init__(self, plant: Plant, devices: Mapping[str, SerialSettings]) -> None:
        self._plant = plant
        self._observing = False
        self._claims = ExitStack()
        self.links: list[Link[Any]] = []
        problems = Problems()
        ports: dict[Path, str] = {}
        for name, settings in devices.items():
            with problems.under(name):
                self.links.append(self.link(name, plant, settings))
            if (first := ports.setdefault(settings.port, name)) != name:
                problems.add(f"{name}.port", f"{first} has it too. Give each device its own.")
        problems.raise_any()
        self._refuse_unbound_outputs()
        self._refuse_unread_needs()

    def observe(self) -> None:
        self._observing = True

    def start(self) -> None:
        self._claims = claim({link.name: str(link.settings.port.resolve()) for link in self.links})
        give_up_s, silent = time.monotonic() + _START_PATIENCE_S, self.links
        while (silent := [link for link in silent if not link.greet()]) and (
            time.monotonic() < give_up_s
        ):
            time.sleep(_GREET_EVERY_S)

    def read(self, tick: Tick) -> Vector:
        readings = self._plant.readings.missing()
        for link in self.links:
            link.read(tick, readings)
            if self._observing:
                link.write(None)
        return readings

    def write(self, action: Action) -> None:
        for link in self.links:
            link.write(action)

    def close(self, safe: Action) -> None:
        with self._claims:
            for link in self.links:
                if not self._observing:
                    link.stop(safe)
                link.port.close()

    def describe(self) -> Sequence[str]:
        return [f"{link.name}: {link.describe()}" for link in self.links]

    def _refuse_unread_needs(self) -> None:
        layout, read = self._plant.readings, {at for link in self.links for at in link.sensors}
        for part in layout.parts if layout.needed else ():
            own = layout.positions(part)
            unread = [name for name in layout.needed if name in own and own[name] not in read]
            if unread and not read.isdisjoint(own.values()):
                message = f"no device reads {unread[0]}.{part}, which that part needs. Add it."
                raise InputError(Problem("", message))

    def _refuse_unbound_outputs(self) -> None:
        """A guard that counts on timing needs one clock for all that is read and driven."""
        everything = list(range(self._plant.action.low.size))
        if self._plant.expiry() and [sorted(link.outputs) for link in self.links] != [everything]:
            parts = " and ".join(self._plant.action.field.parts)
            raise InputError(Problem("", f"this plant needs one device, which takes {parts}."))
