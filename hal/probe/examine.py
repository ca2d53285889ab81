"""Reads every point of one device, and works out why if it cannot."""

import math
import statistics
from dataclasses import dataclass, field, replace

from steadyhand.hal.modbus.address import Address
from steadyhand.hal.modbus.bus import Bus
from steadyhand.hal.modbus.errors import DeviceError, LinkError, RefusedError
from steadyhand.hal.modbus.link import Link
from steadyhand.hal.modbus.registers import WordOrder
from steadyhand.hal.profiles.driver import ProfileSettings
from steadyhand.hal.profiles.model import Profile
from steadyhand.hal.profiles.reader import Reader
from steadyhand.runtime.settings import format_duration

_LIKELY_TCP_UNITS = (1, 255, 2, 0)
_LIKELY_RTU_UNITS = tuple(range(1, 17))  # what four DIP switches can set
_GUESS_TIMEOUT_S = 0.25


@dataclass(slots=True)
class Report:
    """What one device said. A finding needs mending; a note is only worth knowing."""

    model: str
    at: str | None = None
    unit: int | None = None
    values: dict[str, float] = field(default_factory=dict)
    round_trip_ms: float | None = None
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def examine(bus: Bus, settings: ProfileSettings, period_s: float | None) -> Report:
    profile = settings.profile
    report = Report(profile.title, str(bus.address), settings.unit_id)
    link = Link(bus, settings.unit_id, profile.pacing.pause)
    reader, trips_s = Reader(link, profile, profile.points), []
    try:
        ended = False
        while not ended:
            ended = await reader.step()
            trips_s.append(bus.round_trip_s)
    except DeviceError as error:
        report.findings.append(await _diagnose_failure(link, profile, error))
        return report
    report.values, report.round_trip_ms = reader.values, 1000 * statistics.median(trips_s)
    _judge_values(report, profile, reader)
    if profile.watchdog and not report.findings:
        _judge_watchdog(report, settings, period_s)
    elif not profile.watchdog and "command" in profile.roles:
        report.notes.append("It has no watchdog: it keeps its last command if the loop dies.")
    return report


async def _diagnose_failure(link: Link, profile: Profile, error: DeviceError) -> str:
    bus, at, cause = link.bus, link.bus.address, f"{str(error)[0].upper()}{str(error)[1:]}."
    if bus.echoed:
        return cause
    if not bus.opened:
        if at.serial:
            return f"{cause} Check the path, your rights to it, and that no other program has it."
        return f"{cause} Check the address and the cable, and that Modbus TCP is switched on."
    bus.timeout_s = min(bus.timeout_s, _GUESS_TIMEOUT_S + 60 * at.character_s)
    likely = dict.fromkeys((profile.unit, *(_LIKELY_RTU_UNITS if at.rtu else _LIKELY_TCP_UNITS)))
    others = [
        str(unit)
        for unit in likely
        if unit != link.unit and await _answers(Link(bus, unit, link.pause_s), profile)
    ]
    if others:
        return (
            f"Wrong unit id? {link.unit} does not answer as this model; {', '.join(others)} does."
        )
    if isinstance(error, LinkError) and not at.serial:
        bus.close()
        framed: Address = replace(at, scheme="tcp" if at.rtu else "rtu+tcp")
        other = Bus(framed, bus.timeout_s)
        try:
            if await _answers(Link(other, link.unit), profile):
                return f"It answers with the other framing. Give its address as {framed}."
        finally:
            other.close()
    if isinstance(error, RefusedError) and error.lasting:
        return (
            f"{cause} Check the unit id, that it is this model, and that Modbus is enabled on it."
        )
    line = ", the baud rate, the parity and the A and B wires" if at.rtu else ""
    return f"{cause} Check the unit id{line}, and that no other controller holds its connections."


async def _answers(link: Link, profile: Profile) -> bool:
    point = next(point for point in profile.points.values() if point.required)
    try:
        await link.read(point.table, point.address, point.size)
    except DeviceError:
        return False
    return True


def _judge_values(report: Report, profile: Profile, reader: Reader) -> None:
    other: WordOrder = "low-first" if profile.word_order == "high-first" else "high-first"
    missing = [name for name, value in reader.values.items() if math.isnan(value)]
    swapped = {name: profile.points[name].decode(w, other) for name, w in reader.words.items()}
    mended = [name for name in missing if math.isfinite(swapped.get(name, math.nan))]
    spoilt = [name for name, value in swapped.items() if math.isnan(value) and name not in missing]
    if len(mended) > len(spoilt):
        report.findings.append(
            f"Wrong word order: {mended[0]} is implausible, and would be {swapped[mended[0]]:.6g} "
            f'with its words swapped. Use a profile with word_order = "{other}".'
        )
    elif needed := [name for name in missing if profile.points[name].required]:
        report.findings.append(
            f"It gives no plausible {', '.join(needed)}. Check that it is this model."
        )
    elif missing:
        report.notes.append(f"It gives no plausible {', '.join(missing)}. The loop can do without.")


def _judge_watchdog(report: Report, settings: ProfileSettings, period_s: float | None) -> None:
    profile = settings.profile
    assert profile.watchdog is not None
    if profile.watchdog.fed_by == "traffic":
        report.notes.append(
            "A mere read feeds its watchdog, so this probe has put off its fallback."
        )
    timeout_s = report.values.get("watchdog_s", math.nan)
    armed = "watchdog" in profile.roles
    if math.isnan(timeout_s):
        timeout_s = settings.watchdog_s
        report.notes.append(
            f"It does not tell its timeout; {format_duration(timeout_s)} is assumed."
        )
    remedy = (
        f"The loop will set {format_duration(settings.watchdog_s)}." if armed else "Lengthen it."
    )
    found = f"Its watchdog of {format_duration(timeout_s)} is too short"
    if not timeout_s:
        (report.notes if armed else report.findings).append(f"Its watchdog is off. {remedy}")
    elif timeout_s < profile.shortest_watchdog_s:
        report.findings.append(f"{found} to keep fed at its pacing. {remedy}")
    elif period_s and timeout_s <= period_s:
        report.notes.append(
            f"{found} for one write every period of {format_duration(period_s)}, so the loop "
            "also feeds it between ticks."
        )
