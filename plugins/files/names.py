"""The names of a discrete quantity's values, as people type them."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.files.cells import Columns
from steadyhand.runtime.problems import InputError, Problem, suggest

_HINTED_ROWS = 5  # finding the nearest of many names is slow


class Names(tuple[str, ...]):
    """Each name once, in order. Letter case is ignored, and the first spelling is kept."""

    _kind: str
    _places: dict[str, int]

    def __new__(cls, kind: str, names: Iterable[str]) -> "Names":
        spellings: dict[str, str] = {}
        for name in names:
            spellings.setdefault(name.casefold(), name)
        self = super().__new__(cls, spellings.values())
        self._kind, self._places = kind, {name: place for place, name in enumerate(spellings)}
        return self

    def place(self, name: str) -> int:
        """Return the index of a name that a setting gives."""
        if (place := self._places.get(name.casefold())) is None:
            raise InputError(
                Problem("", f"there is no {self._kind} {name!r}. {suggest(name, self)}")
            )
        return place

    def column(
        self, columns: Columns, title: str, also: Mapping[str, int] | None = None
    ) -> NDArray[np.intp]:
        """Return the index of each cell, and complain of those that are not known."""
        places, cells = self._places | dict(also or {}), columns.texts(title)
        found = [places.get(cell.casefold()) for cell in cells]
        unknown = (row for row, place in enumerate(found) if place is None and cells[row])
        for count, row in enumerate(unknown):
            hint = suggest(cells[row], self) if count < _HINTED_ROWS else "Check its spelling"
            message = f"there is no {self._kind} {cells[row]!r:.40}. {hint.removesuffix('.')}"
            columns.complain(row, title, message)
        return np.array([place or 0 for place in found], np.intp)
