"""`sim --wire`: the real drivers talk to emulated devices on loopback, in simulated time."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from steadyhand.hal.modbus.address import Address
from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.driver import ModbusDriver
from steadyhand.runtime import registry
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Equipment, Simulator
from steadyhand.runtime.equipment import Devices
from steadyhand.runtime.faults import Fault
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.modbus.bench import Bench
from steadyhand.simulators.modbus.served import Served
from steadyhand.simulators.modbus.server import Emulated, Server
from steadyhand.simulators.modbus.timeline import Timeline
from steadyhand.simulators.modbus.world import Part, World

Drivers = Mapping[str, ModbusDriver[Any]]


class ModbusWire(Equipment):
    """Subclass it with `emulate` and `stand_ins`, and offer that as a Modbus driver's emulator.

    Any one of them serves a site's other Modbus drivers too.
    """

    @staticmethod
    def emulate(part: Part, settings: Any) -> Emulated:
        """Return the emulated device for a device's settings."""
        raise NotImplementedError

    @staticmethod
    def stand_ins(site: Site) -> Mapping[str, Any]:
        """Return device settings for a site that lists none. Each address stands for one bus."""
        raise NotImplementedError

    def __init__(self, site: Site, simulator: Simulator) -> None:
        self._links: list[tuple[Bus, Server]] = []
        with ExitStack() as stack:
            self._timeline = timeline = Timeline(self._in_transit)
            stack.callback(timeline.stop)
            self._world = World(site.plant, simulator, timeline.loop)
            listed = self.drivers_of(site, simulator)
            self.bench = Bench(self._world, place(self._world, listed))
            stack.callback(lambda: timeline.wait(self.bench.close()))
            moved = timeline.wait(self.bench.listen_on_loopback())
            self.drivers = [_redirected(driver, moved) for driver in listed.values()]
            servers = {str(moved[at]): server for at, server in self.bench.servers.items()}
            for driver in self.drivers:
                for place_name, bus in driver.buses.items():
                    self._watch(bus, servers[place_name])
                driver.start(timeline)
            self._cleanup = stack.pop_all()
        self._world.origin = timeline.loop.time()
        self._devices = Devices(self.drivers)
        self._index = -1
        self._unreported = np.ones(site.plant.readings.size, dtype=bool)
        for device in self.bench.devices.values():
            for field, position in device.part.positions.items():
                own = field in device.fields or field.endswith(("age_s", "watchdog_s"))
                self._unreported[position] = not own
        self._paced = any(d.round_s(bus) for d in self.drivers for bus in d.buses.values())
        self._lead_s = max(d.stale_after_s(name) for d in self.drivers for name in d.devices)

    @classmethod
    def serve(cls, site: Site, simulator: Simulator, names: Collection[str] = ()) -> Served:
        placed = partial(place, drivers=cls.drivers_of(site, simulator), names=names)
        return Served(site.plant, simulator, placed, anywhere=not site.drivers)

    @classmethod
    def drivers_of(cls, site: Site, simulator: Simulator) -> Drivers:
        """Return the site's drivers by name, not yet started."""
        if site.drivers:
            return {
                name: kind(site.plant, devices) for name, (kind, devices) in site.drivers.items()
            }
        assert simulator.driver is not None
        driver = registry.find(simulator.driver, "driver").load()
        return {simulator.driver: driver(site.plant, cls.stand_ins(site))}

    def read(self, tick: Tick) -> Vector:
        due = self._world.origin + tick.elapsed_s
        # Prompt devices are polled at the tick alone. Others need their usual run-up to it.
        for driver in self.drivers:
            driver.schedule.rest_until = due - self._lead_s * self._paced
        self._timeline.run_until(due, then=None if tick.index == self._index else self._poll)
        self._index = tick.index
        values = self._devices.read(tick)
        self._settle()
        np.copyto(values, self._world.truth(), where=self._unreported)
        return values

    def write(self, action: Action) -> None:
        self._devices.write(action)
        self._settle()

    def inject(self, fault: Fault) -> None:
        self._paced = True
        self._timeline.call(self.bench.schedule, fault)
        self._settle()

    def heal(self, device: str | None) -> None:
        self._timeline.call(self.bench.heal, device)
        self._settle()

    def close(self, safe: Action) -> None:
        with self._cleanup:
            self._devices.close(safe)

    def _poll(self) -> None:
        for driver in self.drivers:
            driver.hurry()

    def _settle(self) -> None:
        self._timeline.run_until(self._timeline.loop.time())

    def _watch(self, bus: Bus, server: Server) -> None:
        server.asked = lambda: bus.requests
        self._links.append((bus, server))

    def _in_transit(self) -> bool:
        return any(bus.waiting and server.withheld != bus.requests for bus, server in self._links)


def place(
    world: World, drivers: Drivers, names: Collection[str] = ()
) -> Iterator[tuple[Address, Emulated]]:
    """Yield an emulated device for each of `names`, or for all, with its address."""
    for kind, driver in drivers.items():
        emulator = registry.find(kind, "emulator").load()
        if not hasattr(emulator, "emulate"):
            message = f"{kind} devices cannot be emulated beside Modbus ones. Split the site."
            raise InputError(Problem("devices", message))
        for name, settings in driver.settings.items():
            if not names or name in names:
                part = Part(world, name, dict(driver.positions(name)), driver.command_index(name))
                yield settings.address, emulator.emulate(part, settings)


def _redirected(driver: ModbusDriver[Any], moved: Mapping[Address, Address]) -> ModbusDriver[Any]:
    devices = {n: s.model_copy(update={"at": moved[s.address]}) for n, s in driver.settings.items()}
    return type(driver)(driver.plant, devices)
