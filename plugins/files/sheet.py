"""A table's cells, packed so that a million rows cost little more than their text."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.files.cells import Columns

_BATCH = 256  # rows; fewer than set off the garbage collector
_MOST_UNPACKED = 16384
_TEXT = np.dtypes.StringDType()


@dataclass(frozen=True, slots=True)
class Sheet:
    """A header, and the rows under it."""

    path: Path
    header: Sequence[str]
    separator: str
    row_name: str
    packed: np.ndarray[Any, Any]
    """An empty cell, and then the cells of every row."""
    rows: NDArray[np.int32]
    """Of each row: its number in the file, where its cells start, and how many it has."""

    @classmethod
    def of(
        cls,
        path: Path,
        header: Sequence[str],
        rows: Iterator[tuple[int, Sequence[str]]],
        separator: str = ",",
        row_name: str = "line",
    ) -> Self:
        """Take each row with its number."""
        packed, shapes = [np.array([""], _TEXT)], [np.zeros((2, 0), np.int32)]
        while batch := list(islice(rows, _BATCH)):
            numbers, cells = zip(*batch, strict=True)
            packed.append(np.array([*map(str.strip, chain.from_iterable(cells))], _TEXT))
            shapes.append(np.array([numbers, [*map(len, cells)]], np.int32))
        lines, widths = np.hstack(shapes)
        index = np.column_stack([lines, 1 + widths.cumsum(dtype=np.int32) - widths, widths])
        return cls(path, header, separator, row_name, np.concatenate(packed), index)

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, rows: slice | list[bool]) -> Self:
        return replace(self, rows=self.rows[rows])

    def cells(self, at: int) -> list[str]:
        _, starts, widths = self.rows.T
        places = np.where(at < widths, starts + at, 0)
        steps = np.diff(places)
        is_even = steps.size and steps.min() == steps.max() > 0  # then a view saves a slow copy
        picked = slice(places[0], places[-1] + 1, steps[0]) if is_even else places
        cells: list[str] = self.packed[picked].tolist()
        return cells

    def columns(self, cells: Mapping[str, Collection[str]], found: Mapping[str, int]) -> Columns:
        """Return cells to read by name. `found` tells which title each name stands under."""
        titles = {name: self.header[at].strip() for name, at in found.items()}
        unread = [t for at, t in enumerate(self.header) if t.strip() and at not in found.values()]
        lines = self.rows[:, 0]
        columns = Columns(self.path, cells, titles, self.row_name, lines, self.separator, unread)
        for row in self._overfull().tolist():
            message = f"has more cells than the header. Quote any {self.separator!r}"
            columns.complain(row, None, message)
        return columns

    def _overfull(self) -> NDArray[np.intp]:
        """Return the rows that hold something to the right of the header."""
        wide = np.flatnonzero(self.rows[:, 2] > len(self.header))
        if not wide.size:
            return wide
        _, starts, widths = self.rows[wide].T
        filled = (self.packed != "").cumsum(dtype=np.int32)
        return wide[
            np.flatnonzero(filled[starts + widths - 1] - filled[starts + len(self.header) - 1])
        ]


@dataclass(frozen=True, slots=True)
class Column(Collection[str]):
    """A column's cells, unpacked a few at a time as they are read."""

    sheet: Sheet
    at: int

    def __len__(self) -> int:
        return len(self.sheet)

    def __contains__(self, cell: object) -> bool:
        return any(cell == each for each in self)

    def __iter__(self) -> Iterator[str]:
        edges = [0, _BATCH, *range(_MOST_UNPACKED, len(self), _MOST_UNPACKED), None]
        blocks = (self.sheet.only(slice(*span)) for span in pairwise(edges))
        return chain.from_iterable(block.cells(self.at) for block in blocks)
