"""Values as people and other systems write them, on their way into the loop."""

import re
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.sinks.contract import Link

_PER_S, _BURST = 10, 500  # enough to enter two values for each of 250 chargers at once
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")


class TooFastError(InputError):
    """Each order is logged and recorded, so a runaway sender must not fill the disk."""


class Entries:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._moments = {each.field for each in link.plant.inputs() if each.from_now}
        self._credit = float(_BURST)
        self._credited_s = time.monotonic()

    def enter(self, values: Mapping[str, object], part: str) -> None:
        """Enter all of `values` or none. The link checks their names and ranges."""
        self.admit()
        problems = Problems()
        read: dict[str, Any] = dict(values)
        for field in self._moments & values.keys():
            with problems.under(field):
                read[field] = self._unix_time(values[field])
        if not values:
            problems.add("", "there is nothing to enter. Give at least one value.")
        problems.raise_any()
        self._link.enter(read, part)

    def admit(self) -> None:
        """Count one order against the limit on their rate."""
        before_s, self._credited_s = self._credited_s, time.monotonic()
        self._credit = min(self._credit + _PER_S * (self._credited_s - before_s), _BURST)
        if self._credit < 1:
            raise TooFastError(Problem("", f"too many changes. Send at most {_PER_S} a second."))
        self._credit -= 1

    def _unix_time(self, value: object) -> object:
        """Text without an offset is on the site's clock."""
        if not isinstance(value, str):
            return value
        try:
            if not _DATE_AND_TIME.match(value):
                raise ValueError(value)
            moment = datetime.fromisoformat(value)
            return moment.replace(
                tzinfo=moment.tzinfo or self._link.plant.context.timezone
            ).timestamp()
        except (ValueError, OverflowError):
            message = f"found {value!r:.60}. Give a time such as 2030-01-31T17:30, or Unix seconds."
            raise InputError(Problem("", message)) from None
