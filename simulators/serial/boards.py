"""The microcontroller at the far end of each kind of link."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from steadyhand.hal.serial.driver import US_PER_S, Link
from steadyhand.hal.serial.firmware import LONG_AGO_US, Device, Outputs
from steadyhand.hal.serial.pattern import Lines
from steadyhand.hal.serial.text import TextLink

Read = Callable[[], Sequence[float]]
Write = Callable[[Sequence[float]], None]


class Board(Protocol):
    def step(self, elapsed_us: int, received: bytes) -> bytes: ...

    def due_us(self) -> int: ...


def boot(link: Link[Any], read: Read, write: Write) -> Board:
    """Return the board that `link` expects, just switched on."""
    outputs = Outputs(write, link.safe_outputs(), link.lapsing_outputs(), link.timeout_us)
    return TextBoard(link, read, outputs) if isinstance(link, TextLink) else Device(read, outputs)


class TextBoard(Board):
    """Prints a report when polled, or else at a steady rate. Its watchdog is the plant's."""

    def __init__(self, link: TextLink, read: Read, outputs: Outputs) -> None:
        self._link = link
        self._read = read
        self._outputs = outputs
        self._lines = Lines(mid_line=False)
        self._validity_us = round(link.expiry.validity_s * US_PER_S)
        # On the wall clock it is not in step with the loop, so each tick needs more than one line.
        self._interval_us = round(link.plant.context.period_s * US_PER_S / (3 - 2 * link.lockstep))
        self._report_in_us = LONG_AGO_US if link.settings.poll else 0
        self._banner = "" if link.settings.poll else "ready\r\n"

    def step(self, elapsed_us: int, received: bytes) -> bytes:
        link, poll = self._link, self._link.settings.poll
        self._outputs.elapse(elapsed_us)
        self._report_in_us -= 0 if poll else elapsed_us
        for line in self._lines.feed(received):
            if poll and line.strip() == poll:
                self._report_in_us = 0
            elif values := link.command.read(line):
                self._outputs.hold(values, self._validity_us)
        if self._report_in_us > 0:
            return b""
        self._report_in_us = LONG_AGO_US if poll else self._interval_us
        banner, self._banner = self._banner, ""
        return f"{banner}{link.report.write(self._read())}\r\n".encode()

    def due_us(self) -> int:
        return min(self._outputs.due_us(), self._report_in_us)
