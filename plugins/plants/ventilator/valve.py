"""The inlet valve: a dead time, a first-order lag, and a curve from opening to flow.

Times are relative to the latest sample and leave out the dead time, so the flow at that sample
comes from the opening at minus the dead time.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from steadyhand.plugins.plants.ventilator.settings import ValveBounds
from steadyhand.runtime.spaces import Vector

SEGMENTS = 24
_LONG_AGO_S = -2.0  # twenty of the longest lags


@dataclass(frozen=True, slots=True)
class Drive:
    """Bounds on what the inlet has been told, and will be if no further command comes.

    Its rows are the start of each segment, and the least and the most command during it. The two
    differ only where a rig does not say when it took a command.
    """

    table: Vector

    @classmethod
    def shut(cls) -> Self:
        table = np.zeros((3, SEGMENTS))
        table[0] = _LONG_AGO_S
        return cls(table)

    @property
    def lapse_s(self) -> float:
        """When the last command will have run out."""
        return float(self.table[0, -1])

    def aged(self, elapsed_s: float) -> "Drive":
        table = self.table.copy()
        np.maximum(table[0] - elapsed_s, _LONG_AGO_S, out=table[0])
        return Drive(table)

    def commanded(self, inlet: float, first_s: float, last_s: float, validity_s: float) -> "Drive":
        """Add a command that took effect at some time from `first_s` to `last_s`."""
        if first_s <= _LONG_AGO_S or (not inlet and self.lapse_s <= first_s):
            return self
        starts = self.table[0]
        kept = max(1, int(starts.searchsorted(first_s)))
        new = [(last_s, inlet, inlet), (last_s + validity_s, 0.0, 0.0)]
        if first_s < last_s:
            doubted = self.table[:, kept - 1 : max(kept, starts.searchsorted(last_s))].T.tolist()
            new.insert(1, (first_s + validity_s, 0.0, inlet))
            new[:0] = [(max(at, first_s), min(a, inlet), max(b, inlet)) for at, a, b in doubted]
        older = self.table[:, np.maximum(np.arange(len(new) - SEGMENTS, 0) + kept, 0)]
        return Drive(np.hstack([older, np.transpose(new)]))

    def openings(self, times_s: Vector, lags_s: Vector) -> tuple[Vector, Vector]:
        """Return the least and the most opening. The two arguments broadcast together."""
        since_s = np.maximum(times_s[..., None] - self.table[0], 0)
        unsettled = np.exp(since_s / -lags_s[..., None])
        weights = unsettled[..., 1:] - unsettled[..., :-1]
        forgotten = unsettled[..., 0]  # before the first segment, it may have been wide open
        return weights @ self.table[1, :-1], weights @ self.table[2, :-1] + forgotten


@dataclass(frozen=True, slots=True)
class Valves:
    """A family of valves that share a curve: each lag and delay, with each shift."""

    curve_opening: Vector
    curve_flow_lps: Vector
    lags_s: Vector
    delays_s: Vector
    shifts: Vector

    @classmethod
    def declared(cls, bounds: ValveBounds) -> Self:
        """Return a grid over the bounds, with middles: the corners alone miss the worst valve."""
        opening, flow = np.array(bounds.curve).T.copy()
        lags, delays = np.transpose(list(product(_spread(*bounds.lag), _spread(*bounds.delay))))
        shifts = _spread(-bounds.shift_tolerance, bounds.shift_tolerance)
        return cls(opening, flow * (1 + bounds.flow_tolerance), lags, delays, shifts)

    @classmethod
    def nominal(cls, bounds: ValveBounds) -> Self:
        """Return the one valve in the middle of the bounds."""
        opening, flow = np.array(bounds.curve).T.copy()
        lag, delay = (np.mean(ends, keepdims=True) for ends in (bounds.lag, bounds.delay))
        return cls(opening, flow, lag, delay, np.zeros(1))

    def flow_lps(self, opening: Vector | float) -> Vector:
        return np.asarray(np.interp(opening, self.curve_opening, self.curve_flow_lps))

    def likely_opening(self, drive: Drive, at_s: float) -> float:
        """Return the first valve's opening, midway between its bounds."""
        least, most = drive.openings(np.array([at_s]), self.lags_s[:1])
        return float(least[0] + most[0]) / 2

    def likely_flow_lps(self, drive: Drive, after_sample_s: float = 0.0) -> float:
        return float(self.flow_lps(self.likely_opening(drive, after_sample_s - self.delays_s[0])))

    def opening_for(self, flow_lps: float) -> float:
        """Return the least opening that gives this flow, or the greatest flow."""
        rising = int(self.curve_flow_lps.argmax()) + 1
        return float(np.interp(flow_lps, self.curve_flow_lps[:rising], self.curve_opening[:rising]))


def _spread(least: float, most: float) -> Vector:
    return np.linspace(least, most, 3 if least < most else 1)
