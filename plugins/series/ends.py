"""When each row of a series says that it ends: in a column of its own, or as half of a span."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

import numpy as np

from steadyhand.runtime.spaces import Vector

_DAY = timedelta(days=1)
_ANY_DAY = "2000-01-01"
_CLOCK_FIRST = re.compile(r"\d{1,2}:\d\d")
_MIDNIGHT = re.compile(r"(?<![\d:+-])24(?=:00)")
_SAMPLE = 100
_CLOCK_CHANGE_S = 3600


class Ends:
    """An end may be a time of day alone, 24:00, or the last second, minute or day of its row."""

    def __init__(self, cells: Sequence[str], zone: tzinfo) -> None:
        self._written, self._zone = cells, zone
        self._is_plain = not any(map(_CLOCK_FIRST.match, filter(None, cells))) and not any(
            "24:00" in cell for cell in filter(None, cells)
        )
        dated = (f"{_ANY_DAY} {cell}" if _CLOCK_FIRST.match(cell) else cell for cell in cells)
        self.cells = cells if self._is_plain else [_MIDNIGHT.sub("00", cell) for cell in dated]
        """In a spelling that `parse_time` reads."""

    def unix_times(
        self, starts: Sequence[datetime], ends: Sequence[datetime | None], times: Vector
    ) -> Vector:
        """Return each row's end, or NaN if it gives none. `times` are the starts in Unix time."""
        if not self._is_plain:
            ends = list(map(self._completed, self._written, starts, ends))
        shortfall = self._shortfall(starts, ends)
        begun = set() if all(end.tzinfo for end in ends if end) else set(times.tolist())
        each = (
            self._unix_time(start, end + shortfall, time, begun) if end else math.nan
            for start, end, time in zip(starts, ends, map(float, times), strict=True)
        )
        return np.fromiter(each, float, times.size)

    def _completed(self, cell: str, start: datetime, end: datetime | None) -> datetime | None:
        if end and _CLOCK_FIRST.match(cell):
            end = datetime.combine(start.date(), end.time())
            latest = end.replace(tzinfo=self._zone, fold=1)  # autumn has 02:45 to 02:00
            begun = start.replace(tzinfo=self._zone)
            return end + _DAY * (latest.timestamp() <= begun.timestamp())
        return end + _DAY if end and "24:00" in cell and _MIDNIGHT.search(cell) else end

    def _shortfall(self, starts: Sequence[datetime], ends: Sequence[datetime | None]) -> timedelta:
        """Return what must be added to the ends, for most of them to meet a start."""
        steps = [timedelta(seconds=seconds) for seconds in (0, 0.001, 1, 60)]
        steps += [_DAY] * (":" not in self._written[0])
        sample = list(filter(None, ends[:_SAMPLE]))
        begun = {end + step for end in sample for step in steps}.intersection(starts)
        # An end that equals its own start, as a row's only day does, has met nothing.
        own = sum(start == end for start, end in zip(starts, ends[:_SAMPLE], strict=False))
        return max(steps, key=lambda s: sum(end + s in begun for end in sample) - own * (not s))

    def _unix_time(self, start: datetime, end: datetime, time: float, begun: set[float]) -> float:
        """Where the clock changes, a local end has several readings: take one that meets a row."""
        if end.tzinfo:
            return end.timestamp()
        by_the_wall = time + (end - start.replace(tzinfo=None)).total_seconds()
        if by_the_wall in begun and 0 < by_the_wall - time <= _CLOCK_CHANGE_S:
            return by_the_wall
        zone = start.tzinfo or self._zone
        readings = [end.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)]
        later = [each for each in readings if each > time] or readings
        return next((each for each in later if each in begun), later[0])
