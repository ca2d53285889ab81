"""A series' times: the start of each row, through clock changes, as Unix time."""

import math
import re
from array import array
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from steadyhand.plugins.files.cells import Columns
from steadyhand.plugins.files.times import parse_time
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Vector

_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(days=1)
_ZONES = {"UTC": "UTC", "GMT": "UTC", "CET": "Europe/Brussels", "EET": "Europe/Athens"}
_ZONES |= {"WET": "Europe/Lisbon"}
_OFFSET_H = {"UTC": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_NAMED_OFFSET = re.compile(rf" *\(?({'|'.join(_OFFSET_H)})\)?$")
_NAMES_END = ("C", "T", ")")
_FIXED_OFFSET = re.compile(r"(?:(?:UTC|GMT) ?)?([-+]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?")
_ABBREVIATION = re.compile("[ECMP][SDP]?T|[ABHIJK]ST|A[ECW][SD]T|NZ[SD]T|[CEW]EST")
_YEARLESS = re.compile(r"([a-z]{3,9} \d{1,2}),?(?= +\d{1,2}:)", re.IGNORECASE)
_CLOCK_ONLY = re.compile(r"\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?( - .*)?", re.IGNORECASE)


def start_of(cell: str, year: int | None) -> str:
    """Return the start of a span such as ENTSO-E's, in a spelling that `parse_time` reads."""
    cell = cell.replace("\N{EN DASH}", "-").partition(" - ")[0].strip()
    if cell.endswith(_NAMES_END) and (named := _NAMED_OFFSET.search(cell)):
        cell = f"{cell[: named.start()]}+{_OFFSET_H[named[1]]:02}:00"
    return _YEARLESS.sub(rf"\1, {year}", cell) if year else cell


def spans(cells: list[str], year: int | None) -> tuple[list[str], list[str]]:
    """Return each cell's `start_of`, and likewise its end, or nothing if it is no span."""
    column, none = "\n".join([*cells, ""]), [""] * len(cells)
    if " - " in column or "\N{EN DASH}" in column:
        halves = (cell.replace("\N{EN DASH}", "-").partition(" - ")[2] for cell in cells)
        return [start_of(cell, year) for cell in cells], [start_of(end, year) for end in halves]
    if year or any(f"{letter}\n" in column for letter in _NAMES_END):
        return [start_of(cell, year) for cell in cells], none
    return cells, none


def is_time(cell: str) -> bool:
    """Whether a cell is a time with its day or month first, and in any year."""
    for day_first in (True, False):
        try:
            return bool(parse_time(start_of(cell, 2000), day_first=day_first))
        except (ValueError, OverflowError):
            continue
    return False


def lacks_year(cell: str) -> bool:
    return bool(_YEARLESS.match(cell))


def is_clock(cell: str) -> bool:
    return bool(_CLOCK_ONLY.fullmatch(cell))


def fixed_zone(text: str) -> tzinfo | None:
    """Return the clock that never changes which `+10:00` or `UTC-5` names."""
    if not (fixed := _FIXED_OFFSET.fullmatch(text)):
        return None
    offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3] or 0))
    return timezone(offset if fixed[1] == "+" else -offset)


def zone_in(title: str, file: str) -> tzinfo | None:
    title = title.upper().replace("\N{MINUS SIGN}", "-")
    if shifted := re.search(r"(UTC|GMT) ?[-+] ?\d[\d:]*", title):
        return fixed_zone(shifted[0])
    words = re.findall("[A-Z]+", title)
    zone = next((ZoneInfo(_ZONES[word]) for word in words if word in _ZONES), None)
    if not zone and (unclear := next(filter(_ABBREVIATION.fullmatch, words), None)):
        message = f"{unclear} can mean several clocks. Give the series a timezone."
        raise InputError(Problem("the header", message, file))
    return zone


def unix_times(
    columns: Columns, moments: Sequence[datetime], values: Vector, zone: tzinfo
) -> Vector:
    """Return each row's time, or NaN for an empty row in the hour that spring skips.

    In the hour that autumn repeats, only the order of the rows tells which is which.
    """
    times, unsure = _first_readings(moments, zone)
    repeated: dict[datetime, list[int]] = {}
    for row in unsure:
        moment = moments[row]
        later = moment.replace(tzinfo=zone, fold=1).timestamp()
        if later > times[row]:
            repeated.setdefault(moment, []).append(row)
        elif later < times[row]:
            if not math.isnan(values[row]):
                remedy = 'Give the series\' timezone: "+01:00" is a clock that never changes'
                columns.complain(row, "time", f"{moment} does not exist in {zone}. {remedy}")
            times[row] = math.nan
    steps = np.diff(times)
    rises, moves = np.count_nonzero(steps > 0), np.count_nonzero(steps)
    in_order = min(rises, moves - rises) <= 0.1 * moves + 1
    for moment, rows in repeated.items():
        if not in_order and len(set(values[rows].tolist())) > 1:
            remedy = "Sort the rows, or give the times with their offsets"
            columns.complain(rows[-1], "time", f"{moment} comes twice in {zone}. {remedy}")
        for row in rows[1:] if 2 * rises >= moves else rows[:-1]:
            times[row] = moment.replace(tzinfo=zone, fold=1).timestamp()
    columns.raise_any()
    return times


def _first_readings(moments: Sequence[datetime], zone: tzinfo) -> tuple[Vector, list[int]]:
    """Return Unix times, and the local rows within a day before a change of the clock."""
    times, unsure = array("d"), []
    for row, moment in enumerate(moments):
        if moment.tzinfo or (offset := zone.utcoffset(moment)) is None:
            times.append(moment.timestamp())
            continue
        times.append((moment - offset - _EPOCH).total_seconds())  # far quicker than `replace`
        if zone.utcoffset(moment + _DAY) != offset:
            unsure.append(row)
    return np.array(times), unsure
