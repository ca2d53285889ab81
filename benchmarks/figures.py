"""What a speed benchmark reports, and how it takes the time."""

import time
from dataclasses import dataclass

import numpy as np

from steadyhand.runtime.timing import overrun_share


@dataclass(frozen=True)
class Figure:
    """One row of the table. A target is on the ratio if there is one, and else on the value."""

    what: str
    value: float
    unit: str = ""
    peer: tuple[str, float] | None = None
    """The name of what it is set beside, and that one's value in the same unit."""
    ratio: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    def cells(self):
        """Return the figure, its value, the peer, the ratio, the target and whether that is met."""
        judged, unit = (self.value, self.unit) if self.ratio is None else (self.ratio, "×")
        peer = f"{self.peer[0]}: {shown(self.peer[1], self.unit)}" if self.peer else ""
        ratio = "" if self.ratio is None else shown(self.ratio, "×")
        if self.at_least is not None:
            target, met = f"≥ {shown(self.at_least, unit)}", judged >= self.at_least
        elif self.at_most is not None:
            target, met = f"≤ {shown(self.at_most, unit)}", judged <= self.at_most
        else:
            target, met = "", None
        verdict = "" if met is None else "yes" if met else "**no**"
        return [self.what, shown(self.value, self.unit), peer, ratio, target, verdict]


def skipped(what, run, empty):
    """Return the share of slots that a run skipped, which may pass an empty loop's by 0.1%."""
    ours, theirs = 100 * overrun_share(run), 100 * overrun_share(empty)
    what = f"{what}: slots skipped"
    return Figure(what, ours, "%", ("an empty loop", theirs), at_most=theirs + 0.1)


def shown(value, unit):
    """Return three significant digits, or all of a larger whole number, with the unit."""
    if abs(value) >= 1000:
        number = f"{value:,.0f}"
    else:
        number = np.format_float_positional(float(value), 3, fractional=False, trim="-")
    return number + unit if unit in ("", "%", "×") else f"{number} {unit}"


def timed(function, *arguments, **keywords):
    """Return the seconds that a call takes on the wall clock."""
    began = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - began
