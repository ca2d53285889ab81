"""Tells systemd that the loop is ready, and feeds its watchdog from the tick (see sd_notify(3))."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from steadyhand.runtime.cycle import Mode, Record
from steadyhand.runtime.session import Watcher

_PERIODS_OF_GRACE = 3
_FEEDS_PER_TIMEOUT = 4


class Notifier:
    """A watcher. Only a finished tick feeds the watchdog, so a hung loop is restarted."""

    def __init__(self, link: socket.socket, address: str, timeout_s: float) -> None:
        self._link = link
        self._address = address
        self._timeout_s = timeout_s
        self._mode: Mode | None = None
        self._due_s = 0.0

    def __call__(self, record: Record) -> None:
        elapsed_s = record.tick.elapsed_s
        if elapsed_s < self._due_s and record.mode is self._mode:
            return
        lines = ["WATCHDOG=1", f"STATUS=Mode {record.mode}"]
        if self._mode is None:
            lines.append("READY=1")
            if self._timeout_s:
                lines.append(f"WATCHDOG_USEC={self._timeout_s * 1e6:.0f}")
        with suppress(OSError):  # a full socket: the next tick tries again
            self.send(*lines)
            self._mode = record.mode
            self._due_s = elapsed_s + (self._timeout_s / _FEEDS_PER_TIMEOUT or float("inf"))

    def send(self, *lines: str) -> None:
        self._link.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)


@contextmanager
def notifying(period_s: float) -> Iterator[Watcher | None]:
    """Yield a watcher under systemd, and None elsewhere.

    A watchdog shorter than three periods would kill a sound loop, so it is lengthened to that.
    """
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        yield None
        return
    if address.startswith("@"):  # the abstract namespace
        address = "\0" + address[1:]
    timeout_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        notifier = Notifier(
            link, address, timeout_s and max(timeout_s, _PERIODS_OF_GRACE * period_s)
        )
        try:
            yield notifier
        finally:
            with suppress(OSError):
                notifier.send("STOPPING=1")
