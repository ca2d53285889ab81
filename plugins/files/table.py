"""Finds the table in a CSV file: its separator, its header, and the rows that hold anything."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from steadyhand.plugins.files.cells import Columns
from steadyhand.runtime.problems import InputError, Problem

Spellings = Mapping[str, Sequence[str]]
"""For each column that is wanted, the titles that it may have. Case and punctuation are ignored."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50


def read_table(path: Path, text: str, required: Spellings, optional: Spellings) -> Columns:
    wanted = {**required, **optional}
    try:
        separator, header_line, header = _find_header(text, wanted)
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        numbered = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(
            Problem("", f"is not CSV ({error}). Check its quotes.", str(path))
        ) from None
    found = _match(header, wanted)
    if missing := [titles[0] for name, titles in required.items() if name not in found]:
        message = f"has no column {' or '.join(map(repr, missing))}. Add it to the header."
        raise InputError(Problem(f"line {header_line}", message, str(path)))
    rows = {line: row for line, row in numbered if line > header_line and row != header}
    cells = {name: [""] * len(rows) for name in wanted}
    for name, at in found.items():
        cells[name] = [row[at].strip() if at < len(row) else "" for row in rows.values()]
    titles = {name: header[at].strip() for name, at in found.items()}
    columns = Columns(path, cells, titles, [f"line {line}" for line in rows], separator)
    for index, row in enumerate(rows.values()):
        if "".join(row[len(header) :]).strip():
            columns.complain(
                index, None, f"has more cells than the header. Quote any {separator!r}"
            )
    return columns


def _find_header(text: str, wanted: Spellings) -> tuple[str, int, list[str]]:
    """Return the separator and the early row under which most wanted titles appear."""
    candidates = [(",", 1, [""])]
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[:100_000]), delimiter=separator, skipinitialspace=True)
        candidates += [
            (separator, reader.line_num, row) for row in islice(reader, _HEADER_WITHIN_ROWS)
        ]
    return max(candidates, key=lambda candidate: len(_match(candidate[2], wanted)))


def _match(header: Sequence[str], wanted: Spellings) -> dict[str, int]:
    plain = [_plain(title) for title in header]
    return {
        name: plain.index(_plain(title))
        for name, titles in wanted.items()
        for title in reversed(titles)
        if _plain(title) in plain
    }


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())
