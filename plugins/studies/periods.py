"""A stretch of simulated time to train or test on, written `START/DURATION,KEY=VALUE`."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import parse_duration
from steadyhand.runtime.sitefile import Table, parse_assignment


@dataclass(frozen=True, slots=True)
class Period:
    """As it stands, it is the site's own."""

    start: datetime | None = None
    duration_s: float | None = None
    settings: Table = field(default_factory=dict)
    """Whatever else differs then, such as the file to replay."""

    @classmethod
    def parse(cls, text: str, duration_s: float | None = None) -> Self:
        """Every piece is optional: `2019-08-03`, `/7d` and `simulator.scale=2` are periods."""
        pieces = re.split(r",\s*(?=[\w.-]+=)", text)
        start, _, length = ("" if "=" in pieces[0] else pieces.pop(0)).partition("/")
        try:
            moment = datetime.fromisoformat(start.strip()) if start.strip() else None
            if length and not (duration_s := parse_duration(length)):
                raise ValueError
        except ValueError:
            message = f"{text!r} is no period. Write a date and a length, as in 2019-08-03/28d."
            raise InputError(Problem("", message)) from None
        return cls(moment, duration_s, dict(map(parse_assignment, pieces)))

    @property
    def overrides(self) -> Table:
        return ({"simulator.start": self.start} if self.start else {}) | self.settings

    @property
    def label(self) -> str:
        if self.start:
            return self.start.isoformat(" ").removesuffix(" 00:00:00")
        return ", ".join(f"{key}={value}" for key, value in self.settings.items())
