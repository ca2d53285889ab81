"""Dates and times as exports and spreadsheets spell them."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import lru_cache

_YEARS = range(1970, 2200)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NUMERIC = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d{2})\b")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})")
_DAY_AND_NAME = re.compile(r"(?:[a-z]+, )?(\d{1,2})[- ]([a-z]{3})[a-z]*[- ](\d{4}|\d{2})\b")
_NAME_AND_DAY = re.compile(r"(?:[a-z]+, )?([a-z]{3})[a-z]* (\d{1,2}),? (\d{4})")
_UNIX = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")  # seconds or milliseconds, from 2001 to 2033
_DATES = (_YEAR_FIRST, _NUMERIC, _DAY_AND_NAME, _NAME_AND_DAY)
_CLOCK = re.compile(
    r"[t, ]*(\d{1,2}):(\d\d)(:\d\d(?:\.\d+)?)? *(am|pm)? *(z|utc|gmt)?([-+]\d\d:?\d\d)?"
)


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Return what dates such as 13/05/2019 show about the others, or None if none tells."""
    dotted = False
    for match in filter(None, map(_NUMERIC.match, filter(None, cells))):
        if int(match[1]) > 12 or int(match[3]) > 12:
            return int(match[1]) > 12
        dotted = match[2] == "."  # nobody puts the month first between dots
    return True if dotted else None


def is_ambiguous(cell: str) -> bool:
    match = _NUMERIC.match(cell)
    return match is not None and int(match[1]) != int(match[3])


def iso_times(cells: Collection[str]) -> list[datetime] | None:
    """Return at once what `parse_time` would of each cell, if all are in ISO 8601, as most are."""
    try:
        moments = list(map(datetime.fromisoformat, cells))
    except ValueError:
        return None
    years = {moment.year for moment in moments}
    if not years.issubset(_YEARS) or (
        min(years, default=0) < 2000 and any(map(_UNIX.fullmatch, cells))
    ):
        return None  # some Unix times pass for dates, of years that begin with a 1
    return moments


def parse_time(cell: str, *, day_first: bool) -> datetime:
    """Return the time, with a zone only if the text gives one, or raise ValueError."""
    if unix := _UNIX.fullmatch(cell):
        return datetime.fromtimestamp(float(f"{unix[1]}.{(unix[2] or '').lstrip('.')}"), UTC)
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        moment = _parse_loosely(" ".join(cell.lower().split()), day_first)
    if moment.year not in _YEARS:
        raise ValueError(cell)
    return moment


def _parse_loosely(text: str, day_first: bool) -> datetime:
    for spelling in _DATES:
        if date := spelling.match(text):
            day = _iso_date(spelling, date.groups(), day_first)
            return datetime.fromisoformat(f"{day}T{_iso_clock(text[date.end() :])}")
    raise ValueError(text)


@lru_cache(maxsize=64)  # a day has many rows
def _iso_date(spelling: re.Pattern[str], parts: tuple[str, ...], day_first: bool) -> str:
    if spelling is _YEAR_FIRST:
        year, month, day = parts
    elif spelling is _DAY_AND_NAME or (spelling is _NUMERIC and day_first):
        day, *_, month, year = parts
    else:
        month, *_, day, year = parts
    number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
    return f"{int(year) + 2000 * (int(year) < 100)}-{number:02}-{int(day):02}"


@lru_cache(maxsize=2048)  # and every day the same times
def _iso_clock(text: str) -> str:
    if not (clock := _CLOCK.fullmatch(text or "0:00")):
        raise ValueError(text)
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
    offset = clock[6] or ("Z" if clock[5] else "")
    return f"{hour:02}:{clock[2]}{clock[3] or ''}{offset}"
