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
from steadyhand.runtime.realtime import Realtime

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
    realtime: Realtime | None = None
    """On the wall clock, what to hold while the loop runs."""


def wire_up(site: "Site", *, real_time: bool, wire: bool, observe: bool) -> Wiring:
    realtime = Realtime(site.realtime, site.settings.period) if real_time else None
    wiring = _devices(site, realtime, observe) if realtime and site.drivers else None
    wiring = wiring or _simulator(site, realtime, wire)
    if site.faults:
        wiring = replace(wiring, clock=JumpingClock(wiring.clock, site.faults))
    if not observe:
        return wiring
    # With nothing sent, there is no handover to guard and no command to be disobeyed.
    return replace(
        wiring, connect=lambda: Observed(wiring.connect()), interlock=None, observing=True
    )


def _devices(site: "Site", realtime: Realtime, observe: bool) -> Wiring:
    clock, interlock = _real_clock(site, realtime), site.plant.interlock(instant=False)
    return Wiring(clock, partial(_connect, site, observe), interlock, None, realtime=realtime)


def _simulator(site: "Site", realtime: Realtime | None, wire: bool) -> Wiring:
    simulator = site.make_simulator()
    clock: Clock = VirtualClock(_period_ns(site), simulator.start_time)
    if realtime:
        log.info("The site lists no [devices], so this runs its simulator.")
        clock = _real_clock(site, realtime, simulator.start_time)
    wire = wire or any(fault.device for fault in site.faults)  # they happen to emulated devices
    connect = partial(wire_devices if wire else _directly, site, simulator)
    interlock = None
    if wire or not simulator.instant:
        interlock = site.plant.interlock(instant=simulator.instant)
    return Wiring(clock, connect, interlock, simulator, realtime=realtime)


def _real_clock(site: "Site", realtime: Realtime, start_time: float | None = None) -> RealClock:
    return RealClock(_period_ns(site), start_time, spin_ns=realtime.spin_ns, idle=realtime.idle)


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
        getattr(type(driver), "observe", Driver.observe)(driver)
    for started, driver in enumerate(drivers):
        try:
            driver.start()
        except BaseException:
            Devices(drivers[:started]).close(site.plant.safe(None))
            raise
    return drivers


def _directly(site: "Site", simulator: Simulator) -> Equipment:
    return Simulated(simulator)
