"""Decides what is real in a run: its clock, its equipment and who judges it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from steadyhand.runtime import registry
from steadyhand.runtime.clock import NS_PER_S, Clock, RealClock, VirtualClock
from steadyhand.runtime.contracts import Driver, Equipment, Interlock, Simulator
from steadyhand.runtime.equipment import Devices, Observed, Simulated
from steadyhand.runtime.problems import InputError, Problem

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site


@dataclass(frozen=True, slots=True)
class Wiring:
    clock: Clock
    connect: Callable[[], Equipment]
    """Touches the devices for the first time."""
    interlock: Interlock | None
    simulator: Simulator | None
    observing: bool = False


def wire_up(site: "Site", *, real_time: bool, wire: bool, observe: bool) -> Wiring:
    wiring = _devices(site, observe) if real_time and site.drivers else None
    wiring = wiring or _simulator(site, real_time, wire)
    if not observe:
        return wiring
    # With nothing sent, there is no handover to guard and no command to be disobeyed.
    return Wiring(wiring.clock, lambda: Observed(wiring.connect()), None, wiring.simulator, True)


def _devices(site: "Site", observe: bool) -> Wiring:
    connect = partial(_start_drivers, site, observe)
    return Wiring(RealClock(_period_ns(site)), connect, site.plant.interlock(instant=False), None)


def _simulator(site: "Site", real_time: bool, wire: bool) -> Wiring:
    simulator = site.make_simulator()
    clock = (RealClock if real_time else VirtualClock)(_period_ns(site), simulator.start_time)
    connect = partial(_emulator(site, simulator) if wire else _directly, site, simulator)
    interlock = None
    if wire or not simulator.instant:
        interlock = site.plant.interlock(instant=simulator.instant)
    return Wiring(clock, connect, interlock, simulator)


def _period_ns(site: "Site") -> int:
    return round(site.settings.period * NS_PER_S)


def _start_drivers(site: "Site", observe: bool) -> Equipment:
    drivers: list[Driver] = site.make_drivers()
    for driver in drivers if observe else ():
        driver.observe()
    for started, driver in enumerate(drivers):
        try:
            driver.start()
        except BaseException:
            Devices(drivers[:started]).close(site.plant.safe(None))
            raise
    return Devices(drivers)


def _emulator(site: "Site", simulator: Simulator) -> Any:
    driver = next(iter(site.drivers), simulator.driver)
    if driver is None or driver not in registry.names("emulator"):
        message = "this site's devices have no emulation. Simulate without --wire."
        raise InputError(Problem("--wire", message, str(site.path)))
    return registry.find(driver, "emulator").load()


def _directly(site: "Site", simulator: Simulator) -> Equipment:
    return Simulated(simulator)
