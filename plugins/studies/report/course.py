"""A recording's digests as columns of numbers, and those columns thinned out for plots."""

import math
from array import array
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from steadyhand.runtime.recording.minutes import Minute
from steadyhand.runtime.spaces import Vector

_MOST_POINTS = 2000


class Totals(NamedTuple):
    """Running totals. Some restart from zero with the loop, so only their growth adds up."""

    cost: float
    limit_violations: float
    booked_cost: float
    trusted_cost: float

    @classmethod
    def of(cls, cost: float, violations: int, budget: Mapping[str, float] | None) -> "Totals":
        books = budget or {}
        return cls(
            cost,
            violations,
            books.get("booked_cost", math.nan),
            books.get("trusted_cost", math.nan),
        )

    def since(self, earlier: "Totals") -> tuple[float, ...]:
        return tuple(now - then for now, then in zip(self, earlier, strict=True))


_COLUMNS = (
    *Totals._fields,
    *("time", "end", "after_gap", "ticks", "overruns", "followed", "balance", "load"),
    *("trusted", "advised", "applied", "tick_us", "lateness_us"),
)


class Course:
    """One row for each digest. The columns of `Totals` hold their growth during it."""

    def __init__(self) -> None:
        self._numbers = array("d")
        self._last: Minute | None = None

    def add(self, minute: Minute, growth: tuple[float, ...]) -> None:
        last = self._last
        unbroken = not last or 0 < minute.first_tick - last.last_tick <= 1 + minute.overruns
        self._last = minute
        self._numbers.extend(growth)
        self._numbers.extend(
            (
                *(minute.first_time, minute.last_time, not unbroken),
                *(minute.ticks, minute.overruns, minute.followed),
                _known(minute.lowest_balance),
                max((share for share in minute.peak_loads if share >= 0), default=math.nan),
                *(minute.trusted, _known(minute.advised), minute.applied),
                *(minute.timing_us["tick_max"], minute.timing_us["lateness_max"]),
            )
        )

    def grow(self, growth: tuple[float, ...]) -> None:
        """Add what came after the last tick to the last row."""
        for index, more in enumerate(growth, start=-len(_COLUMNS)):
            self._numbers[index] += more

    def __len__(self) -> int:
        return len(self._numbers) // len(_COLUMNS)

    def __getitem__(self, column: str) -> Vector:
        return np.array(self._numbers[_COLUMNS.index(column) :: len(_COLUMNS)])


class Points:
    """Neighbouring rows as one point each, with a NaN at each gap so that lines break there."""

    def __init__(self, course: Course) -> None:
        self._course = course
        gaps = course["after_gap"].nonzero()[0][-_MOST_POINTS:]
        self._starts = np.union1d(np.arange(0, len(course), -(-len(course) // _MOST_POINTS)), gaps)
        stops = np.append(gaps, len(course))
        self._stops = self._starts.searchsorted(stops)
        ends = course["end"][stops - 1]
        self.time: list[float] = self._closed(course["time"][self._starts], ends, ends).tolist()

    def peak(self, column: str) -> Vector:
        return self._broken(np.fmax.reduceat(self._course[column], self._starts))

    def least(self, column: str) -> Vector:
        return self._broken(np.fmin.reduceat(self._course[column], self._starts))

    def mean(self, values: Vector) -> Vector:
        """Weigh each row by its ticks."""
        ticks = self._course["ticks"] * np.isfinite(values)
        with np.errstate(invalid="ignore"):
            return self._broken(self._sum(values * ticks) / self._sum(ticks))

    def running(self, column: str) -> Vector:
        growth = self._course[column]
        unknown = 0 if np.isfinite(growth).any() else math.nan
        return self._broken(self._sum(growth).cumsum() + unknown)

    def _sum(self, values: Vector) -> Vector:
        return np.add.reduceat(np.where(np.isfinite(values), values, 0), self._starts)

    def _broken(self, values: Vector) -> Vector:
        lasts = values[self._stops - 1]
        return self._closed(values, lasts, lasts * math.nan)

    def _closed(self, values: Vector, last: Vector, gap: Vector) -> Vector:
        """Add two points to each unbroken stretch: one at its last tick, and one for the gap."""
        return np.insert(values, self._stops.repeat(2), np.column_stack([last, gap]).ravel())[:-1]


def _known(value: float | None) -> float:
    return math.nan if value is None else value
