"""Numbers, flags and times from a table's cells. A spelling is judged by the whole column."""

import math
import re
from bisect import insort
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.files.times import day_comes_first, is_ambiguous, iso_times, parse_time
from steadyhand.runtime.problems import Problems

Moment: TypeAlias = datetime

_MOST_PROBLEMS = 25
_BLANK = {"", "-", "n/a", "#n/a", "n/e", "na", "nan", "none", "null", "unavailable", "unknown"}
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def is_number(cell: str) -> bool:
    return math.isfinite(_number(cell))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").strip("€$£ "))
    except ValueError:
        return math.nan


class Columns:
    """Cells by column. Mistakes are noted, read as None, and raised together by `raise_any`."""

    def __init__(
        self,
        path: Path,
        cells: Mapping[str, Collection[str]],
        titles: Mapping[str, str],
        row_name: str,
        row_numbers: Sequence[int] | NDArray[np.int32],
        separator: str = ",",
        unread: Sequence[str] = (),
    ) -> None:
        self.unread = unread
        """The titles of the file's other columns."""
        self._path = path
        self._cells = cells
        self._titles = titles
        self._row_name, self._row_numbers = row_name, row_numbers
        self._count = len(row_numbers)
        self._separator = separator
        self._complaints: list[tuple[int, str | None, str]] = []
        self._mistakes = 0

    def has(self, name: str) -> bool:
        return name in self._titles

    def texts(self, name: str) -> Sequence[str]:
        for row, cell in enumerate(self._cells[name]):
            if not cell:
                self.complain(row, name, "is empty. Fill it in, or remove the row")
        return list(self._cells[name])

    def numbers(
        self, name: str, low: float = -math.inf, high: float = math.inf, *, optional: bool = False
    ) -> list[float | None]:
        with suppress(ValueError):  # most columns are clean, and need no look at each cell
            clean = list(map(float, self._cells[name]))
            if math.isfinite(sum(clean)) and low <= min(clean) and max(clean) <= high:
                return [*clean]
        with_commas = [cell for cell in self._cells[name] if "," in cell]
        unclear = self._separator != ";" and all(map(_THOUSANDS.fullmatch, with_commas))
        decimal_commas = with_commas and not unclear
        numbers: list[float | None] = [None] * self._count
        for row, cell in self._filled(name, optional):
            if not math.isfinite(number := _number(cell)):
                self.complain(row, name, f"found {cell!r:.40}. Give a plain number, such as 12.5")
            elif unclear and "," in cell:
                self.complain(row, name, f"the comma in {cell} is ambiguous. Use a decimal point")
            elif decimal_commas and "." in cell and _THOUSANDS.fullmatch(cell.replace(".", ",")):
                remedy = "Write it with no separator of thousands, or with a decimal comma"
                self.complain(row, name, f"the point in {cell} is ambiguous. {remedy}")
            elif not low <= number <= high:
                self.complain(row, name, f"found {cell}. Give a number from {low:g} to {high:g}")
            else:
                numbers[row] = number
        return numbers

    def flags(self, name: str, *, default: bool) -> list[bool]:
        """Read true or false; an empty cell is false, and a column that is absent is `default`."""
        flags = [default and not any(self._cells[name])] * self._count
        for row, cell in self._filled(name, optional=True):
            if cell.casefold() not in _FLAGS:
                self.complain(row, name, f"found {cell!r:.40}. Give true or false")
            flags[row] = _FLAGS.get(cell.casefold(), False)
        return flags

    def moments(
        self, names: Sequence[str], optional: Sequence[str] = ()
    ) -> list[list[Moment | None]]:
        """Read columns of times, which together must show whether day or month comes first."""
        clean = {name: iso_times(self._cells[name]) for name in (*names, *optional)}
        loose = (self._cells[name] for name, moments in clean.items() if moments is None)
        day_first = day_comes_first(chain.from_iterable(loose))
        columns: list[list[Moment | None]] = []
        for name in (*names, *optional):
            if known := clean[name]:
                columns.append([*known])
                continue
            moments: list[Moment | None] = [None] * self._count
            for row, cell in self._filled(name, name in optional):
                if day_first is None and is_ambiguous(cell):
                    remedy = "Write dates as in 2019-05-01"
                    self.complain(row, name, f"{cell} could have day or month first. {remedy}")
                    return [[None] * self._count for _ in (*names, *optional)]
                try:
                    moments[row] = parse_time(cell, day_first=bool(day_first))
                except (ValueError, OverflowError):
                    remedy = "Write a time as in 2019-05-01 08:30:00-07:00"
                    self.complain(row, name, f"found {cell!r:.40}. {remedy}")
            columns.append(moments)
        return columns

    def complain(self, row: int, name: str | None, message: str) -> None:
        """Only the earliest are kept, since every cell of a large file may be wrong."""
        self._mistakes += 1
        insort(self._complaints, (row, name, message), key=lambda complaint: complaint[0])
        del self._complaints[_MOST_PROBLEMS:]

    def refuse(self, row: int, name: str | None, message: str) -> NoReturn:
        """Raise a mistake that leaves nothing more worth checking."""
        self.complain(row, name, message)
        self.raise_any()
        raise AssertionError

    def raise_any(self) -> None:
        problems = Problems()
        if not self._count:
            problems.add("", "has no rows of data. Give a file with at least one.")
        for row, name, message in self._complaints:
            title = f", {self._titles[name]}" if name else ""
            problems.add(f"{self._row_name} {self._row_numbers[row]}{title}", f"{message}.")
        if (more := self._mistakes - _MOST_PROBLEMS) > 0:
            problems.add("", f"and {more} more mistakes further on.")
        problems.raise_any(str(self._path))

    def _filled(self, name: str, optional: bool) -> Iterator[tuple[int, str]]:
        if optional and not any(self._cells[name]):
            return
        for row, cell in enumerate(self._cells[name]):
            if cell.casefold() not in _BLANK:
                yield row, cell
            elif not optional:
                self.complain(row, name, "has no value. Fill it in, or remove the row")
