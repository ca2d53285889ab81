"""Reads a file into a `Series`. Whatever could be meant two ways is refused, by its row."""

from collections.abc import Collection
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.files.cells import Columns
from steadyhand.plugins.files.sheet import Column, Sheet
from steadyhand.plugins.files.table import plain, read_timed_table
from steadyhand.plugins.files.text import read_text
from steadyhand.plugins.series import picking, stamps
from steadyhand.plugins.series.ends import Ends
from steadyhand.plugins.series.exports import completed, nord_pool_sheet
from steadyhand.plugins.series.quantities import CO2, Quantity, Unit
from steadyhand.plugins.series.series import Series
from steadyhand.plugins.series.source import Source
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import format_duration
from steadyhand.runtime.spaces import Vector

MOST_COLUMNS = 1000
_LONE_ROW_S = 3600.0
_ROUNDING_S = 0.002
_HOLD = 'Fill it in, or give the series gaps = "hold"'
_NEW_RHYTHM_ROWS = 6  # this many equal steps are a change of resolution, and no gaps
_REMEMBERED = 4  # a site's plant and its simulator each ask for the same few files

_recent: dict[object, Series] = {}


def read_series(source: Source, quantity: Quantity, site_zone: tzinfo) -> Series:
    """Return the series in the quantity's own unit, or raise an `InputError`."""
    text = read_text(source.file)
    key = hash(text), source, quantity, site_zone
    if (series := _recent.pop(key, None)) is None:
        sheet = _sheet_in(source.file, text)
        del text  # it can be hundreds of MB
        source = completed(source, sheet)
        series = _Reading(picking.filtered(sheet, source), source, quantity, site_zone).series()
    _recent[key] = series
    for stale in list(_recent)[:-_REMEMBERED]:
        _recent.pop(stale, None)
    return series


def _sheet_in(path: Path, text: str) -> Sheet:
    if text.lstrip().startswith("{"):
        sheet = nord_pool_sheet(path, text)
    else:
        sheet = read_timed_table(path, text, stamps.is_time)
    if len(sheet.header) > MOST_COLUMNS:
        message = f"has {len(sheet.header):,} columns. Give {MOST_COLUMNS:,} at most."
        raise InputError(Problem("", message, str(path)))
    return sheet


class _Reading:
    def __init__(self, sheet: Sheet, source: Source, quantity: Quantity, site_zone: tzinfo) -> None:
        self._sheet, self._source, self._quantity = sheet, source, quantity
        time_at = picking.time_column(sheet, source)
        end_at = picking.end_column(sheet, time_at)
        value_at = picking.value_column(sheet, source, quantity, (time_at, end_at))
        self._title = sheet.header[value_at]
        self._site_zone = site_zone
        self._zone = self._zone_of(time_at) or site_zone
        ahead = picking.forecast_columns(sheet) if quantity is CO2 else []
        found = {"value": value_at, **{f"f{at}": at for at in ahead}}
        self._names = list(found)
        cells: dict[str, Collection[str]] = {name: Column(sheet, at) for name, at in found.items()}
        starts, ends = stamps.spans(self._stamps(time_at), source.year)
        if end_at is None:
            end_at = time_at
        else:
            ends, _ = stamps.spans(self._stamps(end_at), source.year)
        self._ends = Ends(ends, self._zone_of(end_at) or self._zone)
        cells |= {"time": starts, "end": self._ends.cells}
        self._columns: Columns = sheet.columns(cells, found | {"time": time_at, "end": end_at})
        if stamps.lacks_year(first := starts[0]):
            self._columns.refuse(0, "time", f"{first} has no year. Give the series a `year`")

    def series(self) -> Series:
        columns = self._columns
        moments, endings = columns.moments(["time"], optional=["end"])
        table = np.column_stack(
            [np.array(columns.numbers(name, optional=True), dtype=float) for name in self._names]
        )
        columns.raise_any()
        values = table[:, 0]
        stamped = list(filter(None, moments))
        times = stamps.unix_times(columns, stamped, values, self._zone)
        rows = self._in_order(times, values)
        self._refuse_blanks(times, rows, np.isnan(values))
        lengths = _usual_lengths(times[rows])
        if any(endings):
            stated = (self._ends.unix_times(stamped, endings, times) - times)[rows]
            lengths = np.where(np.isnan(stated), lengths, stated)
        edges = self._edges(times[rows], lengths, rows)
        unit = self._unit(rows, values)
        scale = unit.factor * self._source.scale
        table = np.where(np.isnan(table), table[:, :1], table)[rows] * scale
        if unit.per_row:
            table /= lengths[:, None] / 3600
        if start := self._source.move_to:
            edges += start.replace(tzinfo=start.tzinfo or self._site_zone).timestamp() - edges[0]
        return Series(edges, table[:, 0].copy(), unit.currency, table[:, 1:])

    def _stamps(self, at: int) -> list[str]:
        """Return the times, joined to the time of day if that has a column of its own."""
        cells = self._sheet.cells(at)
        if not picking.has_clock_beside(self._sheet, at):
            return cells
        return [
            " ".join(pair).strip() for pair in zip(cells, self._sheet.cells(at + 1), strict=True)
        ]

    def _zone_of(self, at: int) -> tzinfo | None:
        source = self._source
        return source.timezone or stamps.zone_in(self._sheet.header[at], str(source.file))

    def _in_order(self, times: Vector, values: Vector) -> NDArray[np.intp]:
        """Return the rows that have a value, by time. A row that is merely repeated is dropped."""
        rows = np.flatnonzero(~np.isnan(times + values))
        if not rows.size:
            self._columns.refuse(0, "value", "has no value, and nor has any other row. Add them")
        rows = rows[times[rows].argsort(kind="stable")]
        repeats = np.diff(times[rows]) == 0
        for at in np.flatnonzero(repeats & (np.diff(values[rows]) != 0))[:1]:
            remedy = picking.telling_apart(self._sheet, (rows[at], rows[at + 1]))
            other = f"{self._sheet.row_name} {self._sheet.rows[rows[at], 0]}"
            message = f"has the time of {other}, with another value. {remedy}"
            self._columns.refuse(rows[at + 1], None, message)
        return np.delete(rows, np.flatnonzero(repeats) + 1)

    def _refuse_blanks(
        self, times: Vector, rows: NDArray[np.intp], empty: NDArray[np.bool_]
    ) -> None:
        if self._source.gaps == "refuse":
            starts = times[rows]
            blanks = empty & (times > starts[0]) & (times < starts[-1]) & ~np.isin(times, starts)
            for row in np.flatnonzero(blanks).tolist():
                self._columns.complain(row, "value", f"has no value. {_HOLD}")
            self._columns.raise_any()

    def _edges(self, starts: Vector, lengths: Vector, rows: NDArray[np.intp]) -> Vector:
        """Return when each row starts, and when the last one ends."""
        columns, ends = self._columns, starts + lengths
        for at in np.flatnonzero(lengths <= 0):
            columns.complain(rows[at], "end", "ends no later than it starts. Mend its times")
        columns.raise_any()
        gaps = starts[1:] - ends[:-1]
        for at in np.flatnonzero(gaps < -_ROUNDING_S):
            overlap = f"{format_duration(-gaps[at])} before the row before it ends"
            columns.complain(rows[at + 1], "time", f"starts {overlap}. Mend their times")
        for at in np.flatnonzero((gaps > _ROUNDING_S) & (self._source.gaps == "refuse")):
            since = datetime.fromtimestamp(ends[at], self._zone)
            gap = f"{format_duration(gaps[at])} from {since:%Y-%m-%d %H:%M%z}"
            columns.complain(rows[at + 1], "time", f"follows a gap of {gap}. {_HOLD}")
        columns.raise_any()
        return np.append(starts, ends[-1])

    def _unit(self, rows: NDArray[np.intp], values: Vector) -> Unit:
        quantity, given = self._quantity, self._source.unit
        remedy = f'Give the series its unit, as in unit = "{quantity.example}"'
        if given and not quantity.unit_in(given):
            message = f"its unit {given!r} cannot be turned into {quantity.unit}. {remedy}."
            raise InputError(Problem("", message, str(self._sheet.path)))
        beside = [] if given else [self._same_throughout(at, rows) for at in self._unit_columns()]
        unit = quantity.unit_in(given or " ".join([self._title, *beside])) or quantity.bare
        if unit is None:
            self._columns.refuse(rows[0], "value", f"{values[rows[0]]:g} has no unit. {remedy}")
        sizes = abs(values[rows]) * unit.factor
        most = unit.typical if np.median(sizes) > unit.typical else unit.extreme
        for at in np.flatnonzero(sizes > most)[:1]:
            message = f"would be {sizes[at]:g} {quantity.unit}, which is implausible. {remedy}"
            self._columns.refuse(rows[at], "value", f"{values[rows[at]]:g} {message}")
        if unit.per_row and rows.size > 24 and (np.diff(sizes) >= 0).all() and np.ptp(sizes):
            message = "never falls, so it is a meter's count. Give power, or energy for each row"
            self._columns.refuse(rows[0], "value", message)
        return unit

    def _same_throughout(self, at: int, rows: NDArray[np.intp]) -> str:
        cells = self._sheet.cells(at)
        first = cells[int(rows[0])]
        for row in rows.tolist():
            if cells[row] and cells[row].casefold() != first.casefold():
                message = f"is in {cells[row]!r}, after {first!r}. Give every row the same unit"
                self._columns.refuse(row, "value", message)
        return first

    def _unit_columns(self) -> list[int]:
        titles = ("unit", "units", "unitofmeasurement", "currency")
        return [at for at, title in enumerate(self._sheet.header) if plain(title) in titles]


def _usual_lengths(starts: Vector) -> Vector:
    """Return how long each row lasts: until the next, unless the rhythm shows a gap between."""
    steps = np.diff(starts)
    if not steps.size:
        return np.array([_LONE_ROW_S])
    usual = np.sort(steps)[(steps.size - 1) // 2]
    rhythm = np.append(0, np.cumsum(abs(np.diff(steps)) > 0.1 * steps[1:]))
    steady = np.bincount(rhythm)[rhythm] >= _NEW_RHYTHM_ROWS
    # Each step is judged by the last rhythm before it.
    last_steady = np.maximum.accumulate(np.where(steady, np.arange(steps.size), -1))
    expected = np.where(last_steady < 0, usual, steps[last_steady])
    return np.append(np.where(steps > 1.5 * expected, expected, steps), expected[-1])
