"""A serial port that never blocks, and opens itself again after an adapter is unplugged."""

import logging
import os
import termios
import time
from contextlib import suppress
from pathlib import Path

import serial

log = logging.getLogger(__name__)

_REOPEN_AFTER_S = 0.25
_MOST_BYTES_A_READ = 2**16
_FAULTS = (OSError, termios.error, ValueError)  # pyserial raises each, depending on the call


class Port:
    def __init__(self, name: str, path: Path, baud: int) -> None:
        self._name = name
        self._path = path
        self._baud = baud
        self._serial: serial.Serial | None = None
        self._retry_at_s = 0.0
        self._lost = False
        self.openings = 0

    def read(self) -> bytes:
        """Return all that has come."""
        data = b""
        if port := self._open():
            try:
                while len(data) < _MOST_BYTES_A_READ and (more := os.read(port.fileno(), 4096)):
                    data += more
            except BlockingIOError:
                pass
            except _FAULTS as error:
                self._fail(error)
        return data

    def write(self, data: bytes) -> None:
        """Send `data`. If the line is backed up, drop that and all that waits: it is all stale."""
        if port := self._open():
            try:
                with suppress(BlockingIOError):
                    if os.write(port.fileno(), data) == len(data):
                        return
                port.reset_output_buffer()
            except _FAULTS as error:
                self._fail(error)

    def close(self) -> None:
        port, self._serial = self._serial, None
        if port:
            with suppress(*_FAULTS):
                port.close()

    def _open(self) -> serial.Serial | None:
        if self._serial is None and time.monotonic() >= self._retry_at_s:
            try:
                self._serial = serial.Serial(
                    str(self._path), self._baud, timeout=0, write_timeout=0, exclusive=True
                )
            except _FAULTS as error:
                self._fail(error)
                return None
            with suppress(*_FAULTS):  # without it, some USB adapters hold bytes for 16 ms
                self._serial.set_low_latency_mode(True)
            if self._lost:
                log.warning("%s: %s is open again.", self._name, self._path)
            self._lost = False
            self.openings += 1
        return self._serial

    def _fail(self, error: Exception) -> None:
        if not self._lost:
            cause = os.strerror(number) if (number := getattr(error, "errno", 0)) else error
            log.warning(
                "%s: %s cannot be used (%s). Check the cable, the path and its permissions.",
                self._name,
                self._path,
                cause,
            )
        self.close()
        self._lost, self._retry_at_s = True, time.monotonic() + _REOPEN_AFTER_S
