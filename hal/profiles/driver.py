"""The driver for every device that a profile describes."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainValidator, ValidationInfo

from steadyhand.hal.modbus.address import Address
from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.driver import LEASE_PERIODS, ModbusDriver, ModbusSettings
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.profiles.device import ProfileDevice
from steadyhand.hal.profiles.files import load_profile
from steadyhand.hal.profiles.model import Profile
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Duration, format_duration

log = logging.getLogger(__name__)


def _profile(name: object, info: ValidationInfo) -> Profile:
    return load_profile(name, Path((info.context or {}).get("directory", "")))


class ProfileSettings(ModbusSettings):
    profile: Annotated[Profile, PlainValidator(_profile)] = Field(
        description="Its model: a name that `steadyhand plugins` lists, or your own .toml file."
    )
    watchdog: Duration | None = Field(
        None,
        gt=0,
        description="The watchdog's timeout: set at start if the model allows, and otherwise "
        "what the installer has set. Default: the profile's.",
    )

    @property
    def address(self) -> Address:
        return self.at.with_line(self.profile.baud, self.profile.parity)

    @property
    def unit_id(self) -> int:
        return self.profile.unit if self.unit is None else self.unit

    @property
    def watchdog_s(self) -> float:
        watchdog = self.profile.watchdog
        return (self.watchdog or watchdog.timeout) if watchdog else math.nan


class ProfileDriver(ModbusDriver[ProfileSettings]):
    Settings = ProfileSettings

    def make_device(self, name: str, settings: ProfileSettings, bus: Bus) -> ProfileDevice:
        profile, index = settings.profile, self.command_index(name)
        self._refuse_unsuited(name, profile)
        _refuse_misspelt(frozenset(profile.points), frozenset(self.positions(name)))
        for field in self.plant.readings.needed:
            if field in self.positions(name) and field not in profile.points:
                message = f"{profile.title} has no point {field}, which this part needs. Add it."
                raise InputError(Problem("profile", message))
        if problem := _watchdog_problem(settings):
            raise InputError(Problem("watchdog", problem))
        return ProfileDevice(
            name,
            Link(bus, settings.unit_id, profile.pacing.pause),
            profile,
            self.positions(name),
            fallback=0.0 if index is None else float(self.plant.safe(None)[index]),
            watchdog_s=settings.watchdog_s,
        )

    def observe(self) -> None:
        super().observe()
        for warning in self._by_group(_on_reading):
            log.warning("%s", warning)

    def describe(self) -> Sequence[str]:
        return self._by_group(self._on_losing_the_loop)

    def _refuse_unsuited(self, name: str, profile: Profile) -> None:
        needed = None if self.command_index(name) is None else self.plant.action.field.name
        problem = ""
        if needed and profile.roles.get("command") != needed:
            problem = f"takes no {needed}, which this part is commanded by"
        elif not needed and "command" in profile.roles:
            problem = "takes a command, and this part has none"
        elif not self.positions(name).keys() & profile.points.keys():
            problem = f"reads none of this part's {', '.join(self.positions(name))}"
        if problem:
            raise InputError(Problem("profile", f"{profile.title} {problem}. Choose another."))

    def _on_losing_the_loop(self, name: str, settings: ProfileSettings) -> Iterator[str]:
        watchdog = settings.profile.watchdog
        if watchdog:
            lapse_s = LEASE_PERIODS * self.plant.context.period_s + settings.watchdog_s
            verb = "stops" if watchdog.stops else "falls back"
            yield f"If the loop hangs or dies, it {verb} within {format_duration(lapse_s)}."
            if "watchdog" not in settings.profile.roles:
                timeout = format_duration(settings.watchdog_s)
                yield f"That takes its watchdog to be {timeout}, which only its installer can set."
        elif self.command_index(name) is not None:
            yield (
                "It has no watchdog. If the loop or the link dies, it keeps its last command for "
                "good, whatever other load comes on, and nothing sets its command after a reboot."
            )
        yield f"Its readings are stale after {format_duration(self.stale_after_s(name))}."

    def _by_group(self, tell: Callable[[str, ProfileSettings], Iterator[str]]) -> list[str]:
        """Say each thing once, of all the devices that it holds for."""
        groups: dict[tuple[str, str], list[str]] = {}
        for name, settings in self.settings.items():
            if text := " ".join(tell(name, settings)):
                groups.setdefault((settings.profile.title, text), []).append(name)
        return [f"{_some(names)} ({title}): {text}" for (title, text), names in groups.items()]


def _on_reading(name: str, settings: ProfileSettings) -> Iterator[str]:
    if (watchdog := settings.profile.watchdog) and watchdog.fed_by == "traffic":
        yield "A mere read feeds its watchdog, so it will not fall back while it is being watched."


@cache
def _refuse_misspelt(points: frozenset[str], fields: frozenset[str]) -> None:
    """A point with a name of its own is allowed, so a slip would lose a reading silently."""
    for point in sorted(points - fields):
        if near := get_close_matches(point.lower(), fields - points, n=1, cutoff=0.9):
            message = f"its point {point} fills no reading. Did you mean {near[0]}?"
            raise InputError(Problem("profile", message))


def _watchdog_problem(settings: ProfileSettings) -> str | None:
    profile, timeout_s = settings.profile, settings.watchdog_s
    if settings.watchdog and not profile.watchdog:
        return f"{profile.title} has no watchdog. Remove this."
    if timeout_s < (shortest_s := profile.shortest_watchdog_s):
        return (
            f"its pacing leaves no time to feed that. Give {format_duration(shortest_s)} or more."
        )
    if setter := profile.writes.get(profile.roles.get("watchdog", "")):
        held_s = setter.counts(timeout_s) * setter.scale
        if held_s < timeout_s - 1:
            return f"{profile.title} can hold {held_s:g} s at most. Give less."
    return None


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 6 else f"{names[0]} and {len(names) - 1} more"
