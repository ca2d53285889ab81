"""Picks one series out of a table: its rows, its column of times and its column of values."""

import re
from collections.abc import Container
from difflib import SequenceMatcher
from itertools import islice

from steadyhand.plugins.files.cells import is_number
from steadyhand.plugins.files.sheet import Column, Sheet
from steadyhand.plugins.files.table import plain
from steadyhand.plugins.series.quantities import Quantity
from steadyhand.plugins.series.source import Source
from steadyhand.plugins.series.stamps import is_clock, is_time
from steadyhand.runtime.problems import InputError, Problem, suggest

_SAMPLE = 30
_END = re.compile(
    r"(?i:(?<![a-z])(end|ending|to|until)(?![a-z])|endtime)|(?<=[a-z])(End|To|Until)(?![a-z])"
)
_START = re.compile("start|from|begin", re.IGNORECASE)


def filtered(sheet: Sheet, source: Source) -> Sheet:
    for title, wanted in source.filter.items():
        cells, match = sheet.cells(titled(sheet, title)), str(wanted).casefold()
        sheet = sheet.only([cell.casefold() == match for cell in cells])
        if not sheet:
            raise _refusal(
                sheet, f"no row has {wanted!r} under {title}. {suggest(str(wanted), {*cells})}"
            )
    for at, title in enumerate(sheet.header):
        # Rows of several sensors never share a time, so nothing else would show the mixture.
        if plain(title) in ("entityid", "sensor") and len(set(sheet.cells(at))) > 1:
            raise _refusal(sheet, f"holds several series. {_pick_one(title, sheet.cells(at))}.")
    return sheet


def titled(sheet: Sheet, title: str) -> int:
    """Return the column with this title, whose unit in brackets may be left off."""
    for titles in (sheet.header, [re.split(r"[(\[]", each)[0] for each in sheet.header]):
        if plain(title) in (known := list(map(plain, titles))):
            return known.index(plain(title))
    raise _refusal(sheet, f"has no column {title!r}. {suggest(title, sheet.header)}")


def time_column(sheet: Sheet, source: Source) -> int:
    if source.time_column:
        return titled(sheet, source.time_column)
    timed = [at for at in range(len(sheet.header)) if any(map(is_time, _sample(sheet, at)))]
    if not timed:
        raise _refusal(sheet, "has no column of times. Write them as in 2025-05-01 08:00.")
    titles = sheet.header
    starts = [at for at in timed if not _is_end(titles[at + has_clock_beside(sheet, at)])]
    if not starts:
        remedy = "Give the times at which they start, or name it as `time_column` with a `move_to`"
        title = titles[timed[0] + has_clock_beside(sheet, timed[0])]
        raise _refusal(sheet, f"has only the times at which values end, in {title!r}. {remedy}.")
    return next((at for at in starts if ":" in _sample(sheet, at)[0]), starts[0])


def end_column(sheet: Sheet, time_at: int) -> int | None:
    """Return the column of the times at which rows end. Of several, the one titled most alike."""
    titles = sheet.header
    if _is_end(titles[time_at + has_clock_beside(sheet, time_at)]):
        return None
    ends = [
        at
        for at, title in enumerate(titles)
        if _is_end(title) and any(is_time(cell) or is_clock(cell) for cell in _sample(sheet, at))
    ]
    return max(
        ends, key=lambda at: SequenceMatcher(a=titles[at], b=titles[time_at]).ratio(), default=None
    )


def has_clock_beside(sheet: Sheet, at: int) -> bool:
    """Whether a column holds dates, and the next their times of day."""
    dates, clocks = _sample(sheet, at), _sample(sheet, at + 1) * (at + 1 < len(sheet.header))
    return bool(dates and clocks) and ":" not in dates[0] and is_clock(clocks[0])


def value_column(sheet: Sheet, source: Source, quantity: Quantity, timed: Container[object]) -> int:
    if source.column:
        return titled(sheet, source.column)
    others = [at for at in range(len(sheet.header)) if at not in timed]
    if not others:
        raise _refusal(sheet, "has times, but no column of values. Add one.")
    choice = [at for at in others if any(map(is_number, _sample(sheet, at)))] or others
    for marks in (
        lambda title: any(hint in title.casefold() for hint in quantity.hints),
        quantity.unit_in,
        str.strip,
    ):
        choice = [at for at in choice if marks(sheet.header[at])] or choice
    if len(choice) != 1:
        titles = [sheet.header[at].strip() for at in choice]
        raise _refusal(
            sheet, f"has several columns of values. Give the `column`. {suggest('', titles)}"
        )
    return choice[0]


def forecast_columns(sheet: Sheet) -> list[int]:
    """Return the columns f1, f2 and so on, which forecast that many rows ahead."""
    titles, found = list(map(plain, sheet.header)), list[int]()
    while f"f{len(found) + 1}" in titles:
        found.append(titles.index(f"f{len(found) + 1}"))
    return found


def telling_apart(sheet: Sheet, rows: tuple[int, int]) -> str:
    """Return what to do about two rows that have the same time."""
    remedies = []
    for at, title in enumerate(sheet.header):
        cells = sheet.cells(at)
        one, other = cells[rows[0]], cells[rows[1]]
        if one != other and not is_number(one) and not is_time(one):
            remedies.append((len(title), _pick_one(title, cells)))
    return min(remedies, default=(0, "Remove one, or check the series' timezone"))[1]


def _is_end(title: str) -> bool:
    return bool(_END.search(title)) and not _START.search(title)


def _pick_one(title: str, cells: list[str]) -> str:
    names = sorted(set(cells))[:10]
    return f'Pick one of {", ".join(names)}, as in filter = {{ "{title}" = "{names[0]}" }}'


def _sample(sheet: Sheet, at: int) -> list[str]:
    return list(islice(filter(None, Column(sheet, at)), _SAMPLE))


def _refusal(sheet: Sheet, message: str) -> InputError:
    return InputError(Problem("", message, str(sheet.path)))
