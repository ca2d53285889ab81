"""Finds the table in a CSV file: its separator, its header, and the rows that hold anything."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from steadyhand.plugins.files.cells import Columns, is_number
from steadyhand.runtime.problems import InputError, Problem

Spellings = Mapping[str, Sequence[str]]
"""For each column that is wanted, the titles that it may have. Case and punctuation are ignored."""
Rows = dict[int, list[str]]
"""Cells by the number of their line."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True, slots=True)
class Sheet:
    """A header, and the rows under it."""

    path: Path
    header: Sequence[str]
    rows: Rows
    separator: str = ","
    row_name: str = "line"

    def cells(self, at: int) -> list[str]:
        return [row[at].strip() if at < len(row) else "" for row in self.rows.values()]

    def columns(self, cells: Mapping[str, Sequence[str]], found: Mapping[str, int]) -> Columns:
        """Return cells to read by name. `found` tells which title each name stands under."""
        titles = {name: self.header[at].strip() for name, at in found.items()}
        places = [f"{self.row_name} {line}" for line in self.rows]
        unread = [t for at, t in enumerate(self.header) if t.strip() and at not in found.values()]
        columns = Columns(self.path, cells, titles, places, self.separator, unread)
        for index, row in enumerate(self.rows.values()):
            if "".join(row[len(self.header) :]).strip():
                message = f"has more cells than the header. Quote any {self.separator!r}"
                columns.complain(index, None, message)
        return columns


def read_table(path: Path, text: str, required: Spellings, optional: Spellings) -> Columns:
    """Read the table whose header is the early row with most of the wanted titles."""
    wanted = {**required, **optional}
    candidates = [(",", 1, [""])] + [
        (separator, line, row)
        for separator in _SEPARATORS
        for line, row in _opening(path, text, separator).items()
    ]
    separator, line, header = max(candidates, key=lambda each: len(_match(each[2], wanted)))
    found = _match(header, wanted)
    if missing := [titles[0] for name, titles in required.items() if name not in found]:
        message = f"has no column {' or '.join(map(repr, missing))}. Add it to the header."
        raise InputError(Problem(f"line {line}", message, str(path)))
    sheet = _sheet(path, text, separator, line, header)
    cells = {name: [""] * len(sheet.rows) for name in wanted}
    return sheet.columns(cells | {name: sheet.cells(at) for name, at in found.items()}, found)


def read_timed_table(path: Path, text: str, is_time: Callable[[str], bool]) -> Sheet:
    """Read a table of unknown titles, or of none, which is told by its column of times."""
    timed = []
    for separator in _SEPARATORS:
        rows = _opening(path, text, separator)
        lines = [n for n, row in rows.items() if len(row) > 1 and any(map(is_time, row))]
        valued = [line for line in lines if any(map(is_number, rows[line]))]
        timed.append((separator, rows, valued or lines[:1]))
    separator, rows, lines = max(timed, key=lambda each: len(each[2]))
    if not lines:
        message = "has no rows of a time and a value, such as: 2025-05-01 08:00,0.25"
        raise InputError(Problem("", message, str(path)))
    wordy = {
        line: row
        for line, row in rows.items()
        if line < lines[0] and any(row[1:]) and not any(is_time(c) or is_number(c) for c in row)
    }
    if not wordy:
        titles = [f"column {n + 1}" for n in range(len(rows[lines[0]]))]
        return _sheet(path, text, separator, lines[0] - 1, titles)
    line, header = max(wordy.items())
    if all(above := wordy.get(line - 1, [""])) and len(above) == len(header) and not header[0]:
        header = [f"{title} ({unit})" for title, unit in zip(above, header, strict=True)]
    return _sheet(path, text, separator, line, header)


def plain(title: str) -> str:
    """Return a title without its case and punctuation."""
    return re.sub(r"[\W_]", "", title.casefold())


def _sheet(path: Path, text: str, separator: str, header_line: int, header: list[str]) -> Sheet:
    rows = {n: row for n, row in _rows(path, text, separator) if n > header_line and row != header}
    return Sheet(path, header, rows, separator)


def _opening(path: Path, text: str, separator: str) -> Rows:
    return dict(islice(_rows(path, text[:100_000], separator), 2 * _HEADER_WITHIN_ROWS))


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = map(re.Match.group, re.finditer(r".*\n|.+", text))  # StringIO takes 4 bytes a letter
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, row) for row in reader if "".join(row).strip())
    except csv.Error as error:
        message = f"is not CSV ({error}). Check its quotes."
        raise InputError(Problem("", message, str(path))) from None


def _match(header: Sequence[str], wanted: Spellings) -> dict[str, int]:
    titles = [plain(title) for title in header]
    return {
        name: titles.index(plain(title))
        for name, spellings in wanted.items()
        for title in reversed(spellings)
        if plain(title) in titles
    }
