"""Finds a SunSpec device by itself: its unit id, its models, and whether it can be commanded."""

import math
from collections.abc import Sequence

from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.errors import DeviceError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.probe.examine import Report
from steadyhand.hal.sunspec.controls import CONTROLS
from steadyhand.hal.sunspec.discovery import discover, first
from steadyhand.hal.sunspec.models import INVERTERS, METERS, Model
from steadyhand.hal.sunspec.settings import SunSpecSettings

_LIKELY_UNITS = (1, 126, 2, 3, 200, 240)  # SMA answers as 126, a Fronius meter as 200 or 240
_SHOWN = {
    **dict.fromkeys((*INVERTERS, *METERS), ("W", "A", "Hz")),
    124: ("ChaState", "WChaMax", "StorCtl_Mod", "InOutWRte_RvrtTms"),
    704: ("WSetEna", "WSet", "WSetRvrtTms"),
    713: ("SoC", "WHRtg"),
    802: ("SoC", "W", "WHRtg"),
}


async def examine_sunspec(bus: Bus, settings: SunSpecSettings) -> Report:
    causes = []
    for unit in _LIKELY_UNITS if settings.unit is None else [settings.unit]:
        link = Link(bus, unit)
        try:
            return await _report(link, await discover(link))
        except DeviceError as error:
            causes.append(f"as unit {unit}, {error}")
        if not bus.opened:
            break
    finding = (
        f"No SunSpec device was found: {causes[0]}. Check the address, give its --unit, or name "
        "its model with --profile."
    )
    return Report("An unknown device", str(bus.address), settings.unit_id, findings=[finding])


async def _report(link: Link, models: Sequence[Model]) -> Report:
    report = Report("A SunSpec device", str(link.bus.address), link.unit)
    report.round_trip_ms = 1000 * link.bus.round_trip_s
    report.notes.append(f"SunSpec models: {', '.join(str(model.id) for model in models)}.")
    if common := first(models, 1):
        name = " ".join([await common.read_text(link, point) for point in ("Mn", "Md")])
        report.model = "".join(filter(str.isprintable, name))
    for model in filter(None, (first(models, model_id) for model_id in _SHOWN)):
        for point in _SHOWN[model.id]:
            report.values[f"{model.id}.{point}"] = await model.read(link, point)
        if model.id in CONTROLS:
            report.notes.append(await _on_control(link, model))
    return report


async def _on_control(link: Link, model: Model) -> str:
    control = CONTROLS[model.id]("", link, model, 0)
    if not await control.refresh():
        return f"Model {model.id} is listed, but cannot command a battery."
    timer = "no" if math.isnan(await model.read(link, control.timer)) else "a"
    return f'With driver = "sunspec", model {model.id} commands it. It has {timer} reversion timer.'
