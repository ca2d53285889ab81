"""Probes every device of a site, and holds what they say against the site file."""

import asyncio
import math
import time
from collections.abc import Mapping

from steadyhand.hal.background import Background
from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.probe.examine import Report, examine
from steadyhand.hal.probe.sunspec import examine_sunspec
from steadyhand.hal.profiles.driver import ProfileDriver, ProfileSettings
from steadyhand.hal.sunspec.settings import SunSpecSettings
from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Driver
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.site import Site

Probed = ProfileSettings | SunSpecSettings


def probe_devices(
    devices: Mapping[str, Probed], period_s: float | None = None
) -> dict[str, Report]:
    """Return a report on each device. Buses are probed side by side, their devices in turn."""
    buses: dict[str, dict[str, Probed]] = {}
    for name, settings in devices.items():
        buses.setdefault(str(settings.address), {})[name] = settings
    reports: dict[str, Report] = {}

    async def probe_bus(sharing: Mapping[str, Probed]) -> None:
        bus = Bus(next(iter(sharing.values())).address, 0)
        try:
            for name, settings in sharing.items():
                bus.timeout_s = settings.timeout
                if isinstance(settings, SunSpecSettings):
                    reports[name] = await examine_sunspec(bus, settings)
                else:
                    reports[name] = await examine(bus, settings, period_s)
        finally:
            bus.close()

    async def probe_all() -> None:
        await asyncio.gather(*map(probe_bus, buses.values()))

    background = Background()
    try:
        background.wait(probe_all())
    finally:
        background.stop()
    return {name: reports[name] for name in devices}


def probe_site(site: Site) -> dict[str, Report]:
    """Return a report on each device that is not `emulated`, with any wiring that disagrees."""
    if not site.drivers:
        raise InputError(Problem("devices", "it lists none. Add [devices].", str(site.path)))
    reports = _read(site)
    if suspect := _miswired(site, reports):
        # Devices are not read at one instant, so a car that just changed can look like bad wiring.
        for name, finding in _miswired(site, _read(site)).items():
            if name in suspect:
                reports[name].findings.append(finding)
    return reports


def _read(site: Site) -> dict[str, Report]:
    reports: dict[str, Report] = {}
    for (kind, (_, devices)), driver in zip(site.drivers.items(), site.make_drivers(), strict=True):
        real = {name: each for name, each in devices.items() if name not in site.emulated}
        if isinstance(driver, ProfileDriver):
            reports |= probe_devices(real, site.settings.period)
        elif real:
            reports |= _through_driver(site, kind, driver, list(real))
    return reports


def _miswired(site: Site, reports: Mapping[str, Report]) -> Mapping[str, str]:
    return site.plant.miswired({name: report.values for name, report in reports.items()})


def _through_driver(site: Site, kind: str, driver: Driver, names: list[str]) -> dict[str, Report]:
    """Any driver can at least be started read-only, and asked for its first readings."""
    driver.observe()
    driver.start()
    try:
        vector = driver.read(Tick(0, 0.0, time.time(), time.monotonic_ns()))
    finally:
        driver.close(site.plant.safe(None))
    layout, reports = site.plant.readings, {}
    whole = {name: where for name, where in layout.where.items() if isinstance(where, int)}
    for name in names:
        positions = layout.positions(name) or whole
        values = {field: vector.item(index) for field, index in positions.items()}
        reports[name] = Report(kind, values={f: v for f, v in values.items() if math.isfinite(v)})
        if not reports[name].values.keys() - {"watchdog_s"}:
            reports[name].findings.append("It gave no readings. Check its address and its cable.")
    return reports
