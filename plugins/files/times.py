"""Dates and times as exports and spreadsheets spell them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NUMERIC = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d{2})\b")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})")
_DAY_AND_NAME = re.compile(r"(?:[a-z]+, )?(\d{1,2})[- ]([a-z]{3})[a-z]*[- ](\d{4}|\d{2})\b")
_NAME_AND_DAY = re.compile(r"(?:[a-z]+, )?([a-z]{3})[a-z]* (\d{1,2}),? (\d{4})")
_UNIX = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")  # seconds or milliseconds, from 2001 to 2033
_CLOCK = re.compile(
    r"[t, ]*(\d{1,2}):(\d\d)(:\d\d(?:\.\d+)?)? *(am|pm)? *(z|utc|gmt)?([-+]\d\d:?\d\d)?"
)


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Return what dates such as 13/05/2019 show about the others, or None if none tells."""
    dotted = False
    for match in filter(None, map(_NUMERIC.match, cells)):
        if int(match[1]) > 12 or int(match[3]) > 12:
            return int(match[1]) > 12
        dotted = match[2] == "."  # nobody puts the month first between dots
    return True if dotted else None


def is_ambiguous(cell: str) -> bool:
    match = _NUMERIC.match(cell)
    return match is not None and int(match[1]) != int(match[3])


def parse_time(cell: str, *, day_first: bool) -> datetime:
    """Return the time, with a zone only if the text gives one, or raise ValueError."""
    if unix := _UNIX.fullmatch(cell):
        return datetime.fromtimestamp(float(f"{unix[1]}.{(unix[2] or '').lstrip('.')}"), UTC)
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        moment = _parse_loosely(" ".join(cell.lower().split()), day_first)
    if not 1970 <= moment.year < 2200:
        raise ValueError(cell)
    return moment


def _parse_loosely(text: str, day_first: bool) -> datetime:
    if match := _YEAR_FIRST.match(text):
        year, month, day = map(int, match.groups())
    elif match := _NUMERIC.match(text):
        year, month, day = (
            int(match[4]),
            int(match[3 if day_first else 1]),
            int(match[1 if day_first else 3]),
        )
    elif match := _DAY_AND_NAME.match(text):
        year, month, day = int(match[3]), _MONTHS.index(match[2]) + 1, int(match[1])
    elif match := _NAME_AND_DAY.match(text):
        year, month, day = int(match[3]), _MONTHS.index(match[1]) + 1, int(match[2])
    if not (match and (clock := _CLOCK.fullmatch(text[match.end() :] or "0:00"))):
        raise ValueError(text)
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
    offset = clock[6] or ("Z" if clock[5] else "")
    year += 2000 * (year < 100)
    return datetime.fromisoformat(
        f"{year}-{month:02}-{day:02}T{hour:02}:{clock[2]}{clock[3] or ''}{offset}"
    )
