"""Decides what is real in a run: its clock, its equipment and who judges it."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from steadyhand.runtime.clock import NS_PER_S, Clock, RealClock, VirtualClock
from steadyhand.runtime.contracts import Driver, Equipment, Interlock, Simulator
from steadyhand.runtime.emulation import PartlyEmulated, serve_devices, wire_devices
from steadyhand.runtime.equipment import Devices, Observed, Simulated
from steadyhand.runtime.faults import JumpingClock

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

log = logging.getLogger(__name__)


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
    if site.faults:
        wiring = replace(wiring, clock=JumpingClock(wiring.clock, site.faults))
    if not observe:
        return wiring
    # With nothing sent, there is no handover to guard and no command to be disobeyed.
    return Wiring(wiring.clock, lambda: Observed(wiring.connect()), None, wiring.simulator, True)


def _devices(site: "Site", observe: bool) -> Wiring:
    connect = partial(_connect, site, observe)
    return Wiring(RealClock(_period_ns(site)), connect, site.plant.interlock(instant=False), None)


def _simulator(site: "Site", real_time: bool, wire: bool) -> Wiring:
    simulator = site.make_simulator()
    clock = (RealClock if real_time else VirtualClock)(_period_ns(site), simulator.start_time)
    wire = wire or any(fault.device for fault in site.faults)  # they happen to emulated devices
    connect = partial(wire_devices if wire else _directly, site, simulator)
    interlock = None
    if wire or not simulator.instant:
        interlock = site.plant.interlock(instant=simulator.instant)
    return Wiring(clock, connect, interlock, simulator)


def _period_ns(site: "Site") -> int:
    return round(site.settings.period * NS_PER_S)


def _connect(site: "Site", observe: bool) -> Equipment:
    if real := {fault.device for fault in site.faults if fault.device} - site.emulated:
        log.warning("%s: not emulated here, so no fault is acted out.", ", ".join(sorted(real)))
    if not site.emulated:
        return Devices(_start_drivers(site, observe))
    with ExitStack() as stack:
        served = stack.enter_context(serve_devices(site, site.make_simulator(), site.emulated))
        return PartlyEmulated(_start_drivers(site, observe), served, stack.pop_all())


def _start_drivers(site: "Site", observe: bool) -> list[Driver]:
    drivers: list[Driver] = site.make_drivers()
    for driver in drivers if observe else ():
        driver.observe()
    for started, driver in enumerate(drivers):
        try:
            driver.start()
        except BaseException:
            Devices(drivers[:started]).close(site.plant.safe(None))
            raise
    return drivers


def _directly(site: "Site", simulator: Simulator) -> Equipment:
    return Simulated(simulator)
