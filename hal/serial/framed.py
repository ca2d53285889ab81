"""The host's side of the framed protocol. The device's side, and the formats, are in `firmware`.

Each command also says when to report next: just in time for the coming tick.
"""

import logging
import struct
import time

from pydantic import Field

from steadyhand.hal.serial import firmware
from steadyhand.hal.serial.driver import (
    US_PER_S,
    Link,
    SerialDriver,
    SerialSettings,
    outputs_named,
    sensors_named,
)
from steadyhand.runtime.clock import NS_PER_S, Tick
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.expiry import COMMANDED, ECHO, SAMPLED, TIMING
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Duration, format_duration
from steadyhand.runtime.spaces import Action, Vector

log = logging.getLogger(__name__)

_OVERHEAD_BYTES = 7  # the CRC, a COBS code and two zeros
_LONGEST_PERIOD_S = 1800  # twice this fits 32 bits of microseconds
_MOST_VALUES = 250
_CLOCK_WRAP_US = 2**32


class FramedSettings(SerialSettings):
    readings: list[str] | None = Field(
        None,
        description='What the device reports, in order, as "field" or "field.part". Default: the '
        "readings of the part that it is named for, or else all.",
    )
    outputs: list[str] | None = Field(
        None, description="The parts of the action that it takes, in order. Default: likewise."
    )
    latency: Duration = Field(
        0.002,
        description="What the adapter and the device may add to an exchange. Samples are taken "
        "this much earlier.",
    )


class FramedLink(Link[FramedSettings]):
    def __init__(self, name: str, plant: Plant, settings: FramedSettings) -> None:
        super().__init__(name, plant, settings)
        self.sensors, self.outputs = _channels(name, plant, settings)
        if len(self.sensors) + len(self.outputs) > _MOST_VALUES:
            message = (
                f"a report holds {_MOST_VALUES} values at most. List fewer, or split the device."
            )
            raise InputError(Problem("readings", message))
        if plant.context.period_s > _LONGEST_PERIOD_S:
            raise InputError(Problem("driver", 'framed needs a site.period of at most "30min".'))
        self._terms_us = [
            round(each * US_PER_S) for each in (self.expiry.link_delay_s, self.expiry.validity_s)
        ]
        self._fingerprint = firmware.fingerprint(
            self.safe_outputs(), self.lapsing_outputs(), self.timeout_us
        )
        self._command = struct.Struct(f"{firmware.COMMAND_HEAD}{len(self.outputs)}f")
        self._report = struct.Struct(
            f"{firmware.REPORT_HEAD}{len(self.outputs) + len(self.sensors)}f"
        )
        size = self._command.size + self._report.size + 2 * _OVERHEAD_BYTES
        self._lead_s = self.transit_s(size) + settings.latency
        self.refuse_slower_than(min(plant.context.period_s, self.expiry.link_delay_s), self._lead_s)
        self._parser = firmware.Parser()
        self._unread: bytes | None = None
        self._answering: int | None = None
        self._clock_us = 0
        self._tick = self._moment = Tick(-1, 0.0, 0.0, 0)
        self._values: list[float] = []
        self._complaints: set[str] = set()

    def greet(self) -> bool:
        self._listen()
        if self._unread is None:
            self._send(struct.pack(firmware.POLL_HEAD, firmware.POLL, 0))
        return self._unread is not None

    def read(self, tick: Tick, readings: Vector) -> None:
        self._moment, self._answering = tick, None
        if tick.index != self._tick.index:  # between ticks, the tick's own report stands
            self._tick = tick
            self._take_report()
        if not self._values:
            return
        age_us, *values = self._values
        readings[self.sensors] = values[len(self.outputs) :]
        where = self.plant.readings.where
        if ECHO in where and self.outputs:
            readings[where[ECHO]][self.outputs] = values[: len(self.outputs)]
            readings[where[SAMPLED]] = self._clock_us / US_PER_S
            readings[where[COMMANDED]] = (self._clock_us - age_us) / US_PER_S

    def write(self, action: Action | None) -> None:
        tick, period_s = self._tick, self.plant.context.period_s
        spent_s = self._moment.elapsed_s - tick.elapsed_s
        if not self.lockstep:
            spent_s = (time.monotonic_ns() - tick.woke_ns) / NS_PER_S + self._lead_s
            spent_s += tick.lateness_ns / NS_PER_S % period_s
        wait_us = max(0, round((period_s - spent_s) * US_PER_S))
        if action is None or self._answering is None:
            self._send(struct.pack(firmware.POLL_HEAD, firmware.POLL, wait_us))
        else:
            head = (firmware.COMMAND, wait_us, self._answering, *self._terms_us)
            self._send(self._command.pack(*head, *action[self.outputs]))

    def stop(self, safe: Action) -> None:
        self._send(bytes([firmware.STOP]))

    def describe(self) -> str:
        return (
            f"its firmware must have {self._firmware_settings()}. If the loop or the link dies, "
            f"it is safe within {format_duration(self.expiry.timeout_s)}."
        )

    def _send(self, payload: bytes) -> None:
        self.port.write(firmware.encode(payload))

    def _take_report(self) -> None:
        self._listen()
        report, self._unread, self._values = self._unread, None, []
        if report:
            _, self._answering, _, clock_us, *self._values = self._report.unpack(report)
            self._clock_us += (clock_us - self._clock_us) % _CLOCK_WRAP_US

    def _listen(self) -> None:
        for payload in self._parser.feed(self.port.read()):
            if payload[0] != firmware.REPORT:
                continue
            if len(payload) != self._report.size:
                counts = f"{len(self.outputs)} outputs and {len(self.sensors)} readings"
                self._complain(f"its reports do not hold {counts}. Check `readings` and `outputs`.")
            elif self._report.unpack(payload)[2] != self._fingerprint:
                wanted = self._firmware_settings()
                self._complain(f"it is not driven, as it would fail unsafely. Give it {wanted}.")
            else:
                self._unread = payload
        if self._parser.damaged:
            self._complain("damaged frames are being dropped. Check the baud rate and the cable.")

    def _firmware_settings(self) -> str:
        safe = ", ".join(f"{value:.9g}" for value in self.safe_outputs())
        return f"safe=[{safe}], lapsing={self.lapsing_outputs()}, timeout_us={self.timeout_us}"

    def _complain(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            log.warning("%s: %s", self.name, message)


def _channels(name: str, plant: Plant, settings: FramedSettings) -> tuple[list[int], list[int]]:
    action, own = plant.action.field, plant.readings.positions(name)
    own.pop(ECHO, None)
    if own or name in action.parts:
        readings, outputs = [f"{field}.{name}" for field in own], [name] * (name in action.parts)
    else:
        readings = [f for f in plant.readings.where if f not in TIMING]
        outputs = [action.name]
    readings = readings if settings.readings is None else settings.readings
    outputs = outputs if settings.outputs is None else settings.outputs
    return sensors_named(plant, readings, "readings"), outputs_named(plant, outputs, "outputs")


class FramedDriver(SerialDriver):
    Settings = FramedSettings
    link = FramedLink
