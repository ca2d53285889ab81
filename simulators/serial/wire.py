"""`sim --wire`: the real drivers talk to emulated boards over ptys, in simulated time.

It needs no thread, since Linux hands on all that was written to a pty before a read finds it empty.
"""

import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from steadyhand.hal.serial.driver import US_PER_S, SerialDriver
from steadyhand.hal.serial.framed import FramedDriver, FramedSettings
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Equipment, Simulator
from steadyhand.runtime.equipment import Devices
from steadyhand.runtime.expiry import TIMING
from steadyhand.runtime.faults import Fault
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.serial.bench import Bench
from steadyhand.simulators.serial.served import Served
from steadyhand.simulators.terminal import open_line

_STAND_IN = {"port": "rig.tty", "baud": 12_000_000}


class SerialWire(Equipment):
    @staticmethod
    def serve(site: Site, simulator: Simulator, names: Collection[str] = ()) -> Served:
        links = [link for driver in _drivers(site) for link in driver.links]
        return Served(site.plant, simulator, [k for k in links if not names or k.name in names])

    def __init__(self, site: Site, simulator: Simulator) -> None:
        with ExitStack() as stack:
            drivers = _drivers(site, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            links = [link for driver in drivers for link in driver.links]
            lines = [(k, open_line(k.settings.port, stack, k.settings.baud)) for k in links]
            self._cleanup = stack.pop_all()
        for link in links:
            link.lockstep = True
            link.greet()
        self._bench = Bench(site.plant, simulator, lines)
        self._bench.run_until(0)
        self._devices = Devices(drivers)
        self._unreported = np.ones(site.plant.readings.size, dtype=bool)
        self._unreported[[at for link in links for at in link.sensors]] = False
        for name in site.plant.readings.where.keys() & TIMING:
            self._unreported[site.plant.readings.where[name]] = False

    def read(self, tick: Tick) -> Vector:
        self._bench.run_until(round(tick.elapsed_s * US_PER_S))
        values = self._devices.read(tick)
        if self._unreported.any():
            np.copyto(values, self._bench.simulator.read(), where=self._unreported)
        return values

    def write(self, action: Action) -> None:
        self._devices.write(action)
        self._bench.run_until(self._bench.now_us)

    def inject(self, fault: Fault) -> None:
        self._bench.inject(fault)

    def heal(self, device: str | None) -> None:
        self._bench.heal(device)

    def close(self, safe: Action) -> None:
        with self._cleanup:
            self._devices.close(safe)
            self._bench.run_until(self._bench.now_us)


def _drivers(site: Site, moved_to: Path | None = None) -> list[SerialDriver]:
    """Return the site's drivers, or one framed device named `rig` for a site that lists none."""
    listed: list[tuple[type, Mapping[str, Any]]] = list(site.drivers.values())
    if not listed:
        context = {"directory": site.path.parent}
        listed = [
            (FramedDriver, {"rig": FramedSettings.model_validate(_STAND_IN, context=context)})
        ]
    drivers: list[SerialDriver] = []
    for kind, devices in listed:
        if not issubclass(kind, SerialDriver):
            message = "serial devices cannot be emulated beside other kinds. Split the site."
            raise InputError(Problem("devices", message, str(site.path)))
        if moved_to:
            ports = {name: moved_to / f"{len(drivers)}-{n}" for n, name in enumerate(devices)}
            devices = {n: s.model_copy(update={"port": ports[n]}) for n, s in devices.items()}
        drivers.append(kind(site.plant, devices))
    return drivers
