"""Finds the table in a CSV file: its separator, its header, and the rows that hold anything."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from io import StringIO
from itertools import chain, islice
from pathlib import Path

from steadyhand.plugins.files.cells import Columns, is_number
from steadyhand.plugins.files.sheet import Sheet
from steadyhand.runtime.problems import InputError, Problem

Spellings = Mapping[str, Sequence[str]]
"""For each column that is wanted, the titles that it may have. Case and punctuation are ignored."""
Rows = dict[int, list[str]]
"""Cells by the number of their line."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_BLOCK = re.compile(r"(?s:.{1,65536}).*\n?")  # of whole lines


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
    cells = {name: [""] * len(sheet) for name in wanted}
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
    rows = _rows(path, text, separator, header_line, header)
    return Sheet.of(path, header, rows, separator)


def _opening(path: Path, text: str, separator: str) -> Rows:
    return dict(islice(_rows(path, text[:100_000], separator), 2 * _HEADER_WITHIN_ROWS))


def _rows(
    path: Path, text: str, separator: str, header_line: int = 0, header: list[str] | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows under the header that hold anything but a repeat of it, by line."""
    # In blocks, because StringIO takes 4 bytes a letter.
    lines = chain.from_iterable(StringIO(block[0]) for block in _BLOCK.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if (line := reader.line_num) > header_line and row != header and "".join(row).strip():
                yield line, row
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
