"""Emulated serial devices at their own ports, on the wall clock, for any controller to drive."""

import select
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from steadyhand.hal.serial.driver import US_PER_S, Link
from steadyhand.runtime.contracts import Plant, Simulator
from steadyhand.runtime.faults import Fault
from steadyhand.simulators.serial.bench import Bench
from steadyhand.simulators.terminal import open_line

_LONGEST_WAIT_US = 20_000  # how long a request to stop can go unnoticed


class Served(ExitStack):
    """They answer from a thread of their own until this is closed."""

    def __init__(self, plant: Plant, simulator: Simulator, links: Sequence[Link[Any]]) -> None:
        super().__init__()
        with ExitStack() as stack:
            lines = [(link, _open(link, stack)) for link in links]
            self.enter_context(stack.pop_all())
        self.addresses = {link.name: str(link.settings.port) for link in links}
        self._bench = Bench(plant, simulator, lines)
        self._turn = threading.Lock()
        self._stopped = threading.Event()
        thread = threading.Thread(target=self._serve, name="serial devices", daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(self._stopped.set)

    def inject(self, fault: Fault) -> None:
        with self._turn:
            self._bench.inject(fault)

    def heal(self, device: str | None) -> None:
        with self._turn:
            self._bench.heal(device)

    def _serve(self) -> None:
        descriptors = [station.descriptor for station in self._bench.stations.values()]
        start_us = time.monotonic_ns() // 1000
        while not self._stopped.is_set():
            with self._turn:
                self._bench.run_until(time.monotonic_ns() // 1000 - start_us)
                due_us = start_us + self._bench.now_us + min(self._bench.due_us(), _LONGEST_WAIT_US)
            wait_us = max(0, due_us - time.monotonic_ns() // 1000)
            select.select(descriptors, [], [], wait_us / US_PER_S)


def _open(link: Link[Any], stack: ExitStack) -> int:
    try:
        return open_line(link.settings.port, stack, link.settings.baud)
    except OSError as error:
        raise OSError(
            f"{link.name} cannot be served at {link.settings.port} ({error.strerror or error}). "
            "Give a free serial port, or a path outside /dev at which to make one."
        ) from None
