"""Reads a file into a `Series`. Whatever could be meant two ways is refused, by its row."""

from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.files.cells import Columns
from steadyhand.plugins.files.table import Sheet, plain, read_timed_table
from steadyhand.plugins.files.text import read_text
from steadyhand.plugins.series import picking, stamps
from steadyhand.plugins.series.exports import completed, nord_pool_sheet
from steadyhand.plugins.series.quantities import CO2, Quantity, Unit
from steadyhand.plugins.series.series import Series
from steadyhand.plugins.series.source import Source
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import format_duration
from steadyhand.runtime.spaces import Vector

_LONE_ROW_S = 3600.0
_NEW_RHYTHM_ROWS = 6  # this many equal steps are a change of resolution, and no gaps


def read_series(source: Source, quantity: Quantity, site_zone: tzinfo) -> Series:
    """Return the series in the quantity's own unit, or raise an `InputError`."""
    return _parsed(read_text(source.file), source, quantity, site_zone)


@lru_cache(maxsize=4)  # a site's plant and its simulator each ask for the same few files
def _parsed(text: str, source: Source, quantity: Quantity, site_zone: tzinfo) -> Series:
    if text.lstrip().startswith("{"):
        sheet = nord_pool_sheet(source.file, text)
    else:
        sheet = read_timed_table(source.file, text, stamps.is_time)
    source = completed(source, sheet)
    return _Reading(picking.filtered(sheet, source), source, quantity, site_zone).series()


class _Reading:
    def __init__(self, sheet: Sheet, source: Source, quantity: Quantity, site_zone: tzinfo) -> None:
        self._sheet, self._source, self._quantity = sheet, source, quantity
        time_at = picking.time_column(sheet, source)
        value_at = picking.value_column(sheet, source, quantity, time_at)
        self._title = sheet.header[value_at]
        self._site_zone = site_zone
        zone = source.timezone or stamps.zone_in(sheet.header[time_at], str(source.file))
        self._zone = zone or site_zone
        ahead = picking.forecast_columns(sheet) if quantity is CO2 else []
        found = {"value": value_at, **{f"f{at}": at for at in ahead}}
        self._names = list(found)
        cells = {name: sheet.cells(at) for name, at in found.items()}
        cells["time"] = self._stamps(time_at)
        self._columns: Columns = sheet.columns(cells, found | {"time": time_at})
        if stamps.lacks_year(first := cells["time"][0]):
            self._columns.refuse(0, "time", f"{first} has no year. Give the series a `year`")

    def series(self) -> Series:
        columns = self._columns
        moments = columns.moments(["time"])[0]
        table = np.array([columns.numbers(n, optional=True) for n in self._names], dtype=float).T
        columns.raise_any()
        values = table[:, 0]
        stamped = list(filter(None, moments))
        times = np.array(stamps.unix_times(columns, stamped, values.tolist(), self._zone))
        rows = self._in_order(times, values)
        edges = self._edges(times, rows, np.isnan(values))
        unit = self._unit(rows, values)
        scale = unit.factor * self._source.scale
        table = np.where(np.isnan(table), table[:, :1], table)[rows] * scale
        if unit.per_row:
            table /= np.diff(edges)[:, None] / 3600
        if start := self._source.move_to:
            edges += start.replace(tzinfo=start.tzinfo or self._site_zone).timestamp() - edges[0]
        return Series(edges, table[:, 0].copy(), unit.currency, table[:, 1:])

    def _stamps(self, at: int) -> list[str]:
        """Return the times, joined to the time of day if that has a column of its own."""
        cells, clocks = self._sheet.cells(at), self._sheet.cells(at + 1)
        if ":" not in cells[0] and stamps.is_clock(clocks[0]):
            cells = [f"{day} {clock}" for day, clock in zip(cells, clocks, strict=True)]
        return [stamps.start_of(cell, self._source.year) for cell in cells]

    def _in_order(self, times: Vector, values: Vector) -> NDArray[np.intp]:
        """Return the rows that have a value, by time. A row that is merely repeated is dropped."""
        rows = np.flatnonzero(~np.isnan(times + values))
        if not rows.size:
            self._columns.refuse(0, "value", "has no value, and nor has any other row. Add them")
        rows = rows[times[rows].argsort(kind="stable")]
        repeats = np.diff(times[rows]) == 0
        for at in np.flatnonzero(repeats & (np.diff(values[rows]) != 0))[:1]:
            remedy = picking.telling_apart(self._sheet, (rows[at], rows[at + 1]))
            other = f"{self._sheet.row_name} {list(self._sheet.rows)[rows[at]]}"
            message = f"has the time of {other}, with another value. {remedy}"
            self._columns.refuse(rows[at + 1], None, message)
        return np.delete(rows, np.flatnonzero(repeats) + 1)

    def _edges(self, times: Vector, rows: NDArray[np.intp], empty: NDArray[np.bool_]) -> Vector:
        """Return when each row starts, and when the last one ends."""
        starts = times[rows]
        steps = np.diff(starts)
        if not steps.size:
            return np.append(starts, starts + _LONE_ROW_S)
        usual = np.sort(steps)[(steps.size - 1) // 2]
        rhythm = np.append(0, np.cumsum(abs(np.diff(steps)) > 0.1 * steps[1:]))
        steady = np.bincount(rhythm)[rhythm] >= _NEW_RHYTHM_ROWS
        # Each step is judged by the last rhythm before it.
        last_steady = np.maximum.accumulate(np.where(steady, np.arange(steps.size), -1))
        expected = np.where(last_steady < 0, usual, steps[last_steady])
        if self._source.gaps == "refuse":
            remedy = 'Fill it in, or give the series gaps = "hold"'
            blanks = empty & (times > starts[0]) & (times < starts[-1]) & ~np.isin(times, starts)
            for row in np.flatnonzero(blanks).tolist():
                self._columns.complain(row, "value", f"has no value. {remedy}")
            self._columns.raise_any()
            for at in np.flatnonzero(steps > 1.5 * expected):
                since = datetime.fromtimestamp(starts[at] + expected[at], self._zone)
                gap = f"{format_duration(steps[at] - expected[at])} from {since:%Y-%m-%d %H:%M%z}"
                self._columns.complain(rows[at + 1], "time", f"follows a gap of {gap}. {remedy}")
            self._columns.raise_any()
        return np.append(starts, starts[-1] + expected[-1])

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
