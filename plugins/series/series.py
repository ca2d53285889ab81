"""A quantity that is steady between known times."""

import math
from bisect import bisect_right

import numpy as np

from steadyhand.runtime.spaces import Vector


class Series:
    """`values[i]` holds from Unix time `edges[i]` to `edges[i + 1]`. Outside, nothing is known."""

    def __init__(
        self, edges: Vector, values: Vector, currency: str = "", forecasts: Vector | None = None
    ) -> None:
        self.edges = edges
        self.values = values
        self.currency = currency
        """Such as "EUR", if the file or its settings name one."""
        self.forecasts = np.zeros((values.size, 0)) if forecasts is None else forecasts
        """For each row, what was then expected of the rows after it."""
        self.start, self.end = float(edges[0]), float(edges[-1])
        self.lowest, self.highest = float(values.min()), float(values.max())
        self._edges = edges.tolist()
        self._area = np.append(0.0, np.cumsum(values * np.diff(edges)))

    def row_at(self, time: float) -> int:
        """Return the row in force, or the nearest if none is."""
        return min(max(bisect_right(self._edges, time) - 1, 0), self.values.size - 1)

    def at(self, time: float) -> float:
        return float(self.values[self.row_at(time)]) if self.start <= time < self.end else math.nan

    def means(self, edges: Vector) -> Vector:
        """Return the mean over the known part of each span, or NaN if its start is unknown."""
        inside = edges.clip(self.start, self.end)
        known = (edges[:-1] >= self.start) & (edges[:-1] < self.end)
        spans = np.where(known, inside[1:] - inside[:-1], np.nan)
        areas = np.interp(inside, self.edges, self._area)
        means: Vector = ((areas[1:] - areas[:-1]) / spans).round(9)  # so that equal stays equal
        return means


def lapse(start: float, time: float) -> str:
    """Return what a series has done that begins at `start` and says nothing of `time`."""
    return "not yet begun" if time < start else "run out"
