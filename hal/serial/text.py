"""The driver for rigs that already print and parse lines of text.

Lines have no checksum, echo or time stamp. What the rig does when commands stop is up to it.
"""

import logging
import math
from typing import Literal

from pydantic import Field

from steadyhand.hal.serial.driver import (
    Link,
    SerialDriver,
    SerialSettings,
    outputs_named,
    sensors_named,
)
from steadyhand.hal.serial.pattern import Lines, Pattern
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem, Problems, suggest
from steadyhand.runtime.settings import Duration, Number, format_duration
from steadyhand.runtime.spaces import Action, Vector

log = logging.getLogger(__name__)

_STALE_PERIODS = 3
_LEAST_STEPS = 250  # over the range of an output that a guard counts on: 8 bits will do
_STRANGE_LINES = 50


class TextSettings(SerialSettings):
    report: str = Field(
        description='The line that the rig prints, such as "P={pressure_cmh2o} T={_}". Name '
        "readings as {field} or {field.part}; {_} skips a value. Other lines are ignored."
    )
    command: str = Field(
        "", description='The line that it takes, such as "SET {inlet:d} {outlet:d}".'
    )
    poll: str = Field("", description="The line that asks for a report, if it must be asked.")
    newline: Literal["\n", "\r\n", "\r"] = Field("\n", description="What ends a line to the rig.")
    scale: dict[str, Number] = Field(
        {}, description="By name, the plant's value for one of the rig's units. Default: 1."
    )
    stale_after: Duration | None = Field(
        None,
        description="How long a report stands without a newer one. Default: three periods, or "
        "only its own tick if the plant's guard counts on timing.",
    )


class TextLink(Link[TextSettings]):
    def __init__(self, name: str, plant: Plant, settings: TextSettings) -> None:
        super().__init__(name, plant, settings)
        self._guarded = plant.expiry() is not None
        self.report = _pattern("report", settings.report, settings)
        self.command = _pattern("command", settings.command, settings)
        self.sensors = sensors_named(plant, self.report.names, "report")
        self.outputs = outputs_named(plant, self.command.names, "command")
        self._refuse_mistakes()
        sent = len(self.command.write(plant.action.high[self.outputs].tolist()) + settings.poll)
        longest = max(sent + 2, len(self.report.write([100.0] * len(self.sensors))) + 1)
        self.refuse_slower_than(plant.context.period_s, self.transit_s(longest))
        self._stale_after_s = settings.stale_after
        if settings.stale_after is None:
            self._stale_after_s = 0 if self._guarded else _STALE_PERIODS * plant.context.period_s
        self._opening = self._strange = 0
        self._lines = Lines(mid_line=False)
        self._values: list[float] = []
        self._heard_s = -math.inf
        self._unread = False

    def greet(self) -> bool:
        self._listen()
        if not self._unread:
            self.write(None)
        return self._unread

    def read(self, tick: Tick, readings: Vector) -> None:
        self._listen()
        if self._unread:
            self._heard_s, self._unread = tick.elapsed_s, False
        if tick.elapsed_s - self._heard_s <= (self._stale_after_s or 0):
            readings[self.sensors] = self._values

    def write(self, action: Action | None) -> None:
        self._send(action, self.settings.poll)

    def stop(self, safe: Action) -> None:
        self._send(safe, "")

    def describe(self) -> str:
        text = "its lines have no checksum, so noise can pass for a reading."
        if self._guarded:
            validity, timeout = map(
                format_duration, (self.expiry.validity_s, self.expiry.timeout_s)
            )
            return (
                f"{text} Its own firmware must make {' and '.join(self.expiry.lapsing)} safe "
                f"{validity} after a command, and everything after {timeout}: nothing checks that."
            )
        return f"{text} If the loop or the link dies, only its own watchdog can make it safe."

    def _send(self, action: Action | None, poll: str) -> None:
        command = "" if action is None else self.command.write(action[self.outputs].tolist())
        if text := "".join(line + self.settings.newline for line in (command, poll) if line):
            self.port.write(text.encode())

    def _listen(self) -> None:
        data = self.port.read()
        if self._opening != self.port.openings:
            self._opening, self._lines = self.port.openings, Lines(mid_line=not self.settings.poll)
        lines = self._lines.feed(data)
        for line in reversed(lines):
            if (values := self.report.read(line)) is not None:
                self._values, self._unread = values, True
                return
        if not self._values and self._strange < _STRANGE_LINES <= self._strange + len(lines):
            message = "%s: no line has matched `report`; the last was %.80r. Check that and `baud`."
            log.warning(message, self.name, lines[-1])
        self._strange += len(lines)

    def _refuse_mistakes(self) -> None:
        problems, known = Problems(), self.report.names + self.command.names
        for name in self.settings.scale.keys() - known:
            problems.add(f"scale.{name}", f"no line has this value. {suggest(name, known)}")
        for place, pattern, positions in (
            ("report", self.report, self.sensors),
            ("command", self.command, self.outputs),
        ):
            if len(positions) != len(pattern.names):
                problems.add(place, "a name in it stands for several values. Name each part.")
        problems.raise_any()
        span = (self.plant.action.high - self.plant.action.low)[self.outputs]
        for n in self.lapsing_outputs() if self._guarded else ():
            if self.command.resolutions()[n] > span[n] / _LEAST_STEPS:
                name = self.command.names[n]
                problems.add("command", f"rounding {name} so could pass the guard. Add decimals.")
        problems.raise_any()


def _pattern(place: str, text: str, settings: TextSettings) -> Pattern:
    if 0 in settings.scale.values():
        raise InputError(Problem("scale", "a scale of 0 would erase the value. Give another."))
    try:
        return Pattern(text, settings.scale)
    except ValueError as error:
        raise InputError(Problem(place, f"found {text!r}: {error}.")) from None


class TextDriver(SerialDriver):
    Settings = TextSettings
    link = TextLink
