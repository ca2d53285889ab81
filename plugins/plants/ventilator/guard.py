"""The widest that the inlet may open, if pressure is to stay down once it is shut again.

With the outlet shut, a lung of resistance R and compliance C obeys, from any moment on,

    Δp = R·Δq + ΔV/C  ≤  max(R_max·Δq, R_min·Δq) + ΔV/C_min

and a leak only lowers the peak. The guard bounds that rise for one pulse of the inlet followed by
shutting it. Shutting is therefore always safe: it was checked a tick earlier. Nothing is remembered
about the lung, so it may be swapped between breaths. Valves and arrival times are checked on a
grid, which is evidence and no proof. An occlusion during flow cannot be foreseen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steadyhand.plugins.plants.ventilator.valve import Drive, Valves
from steadyhand.runtime.spaces import Vector

_TAIL_IN_LAGS = np.array([0, 0.4, 0.8, 1.3, 2.2, 4])  # when to look, once the pulse has ended
_STEPS = 8
_ROUNDS = 3  # so the answer is within 1/512
_FRACTIONS = np.arange(1.0, _STEPS + 1) / _STEPS


class Lungs(NamedTuple):
    """Resistances in cmH2O/(L/s) as the sensor sees them, and elastance (1/C) in cmH2O/L."""

    least_resistance: float
    most_resistance: float
    most_elastance: float


class Pulse(NamedTuple):
    """One way in which the next command may act, and how far pressure may then rise."""

    start_s: float
    length_s: float
    headroom_cmh2o: float


class Guard:
    """Arrays run over candidate, shift, pulse, valve and time, in that order."""

    def __init__(self, valves: Valves, period_s: float) -> None:
        self._valves = valves
        self._period_s = period_s
        self._lags_s = valves.lags_s[:, None]
        self._shifts = valves.shifts[:, None, None, None]
        self._tail_s = _TAIL_IN_LAGS * valves.lags_s.max()

    def ceiling(self, drive: Drive, lungs: Lungs, pulses: Sequence[Pulse]) -> float:
        """Return the greatest command for which every pulse stays within its headroom, or 0."""
        start_s, length_s, headroom = np.array(pulses).T[:, :, None, None]
        times_s = self._times_s(start_s, length_s)
        least, most = drive.openings(times_s[..., :3], self._lags_s)
        # Until the pulse, the drive has its way. From then on, what it left decays.
        since_s = times_s[..., 2:] - start_s
        decay = np.exp(since_s / -self._lags_s)
        unforced = np.concatenate([most[..., :2], most[..., 2:] * decay], axis=-1) + self._shifts
        response = np.zeros_like(times_s)
        response[..., 2:] = np.exp(np.maximum(since_s - length_s, 0) / -self._lags_s) - decay
        flow_now = self._valves.flow_lps(least[..., :1] + self._shifts)
        rise_per_flow = (times_s[..., 1:] - times_s[..., :-1]) * lungs.most_elastance

        verified, width = 0.0, 1.0
        for _ in range(_ROUNDS):
            inlets = verified + width * _FRACTIONS
            flow = self._valves.flow_lps(unforced + inlets[:, None, None, None, None] * response)
            elastic = (np.maximum(flow[..., 1:], flow[..., :-1]) * rise_per_flow).cumsum(axis=-1)
            change = flow[..., 3:] - flow_now
            resistive = np.maximum(lungs.most_resistance * change, lungs.least_resistance * change)
            fits = (resistive + elastic[..., 2:] <= headroom).reshape(_STEPS, -1).all(axis=1)
            if fits.all():
                return float(inlets[-1])
            width /= _STEPS
            verified += width * int(fits.argmin())
        return verified

    def _times_s(self, start_s: Vector, length_s: Vector) -> Vector:
        """The sample, the end of the dead time, the pulse's start, and moments in and after it."""
        times_s = np.zeros((len(start_s), len(self._lags_s), 4 + len(self._tail_s)))
        times_s[..., 0] = -self._valves.delays_s
        times_s[..., 2:3] = start_s
        times_s[..., 3:4] = start_s + np.minimum(length_s, self._period_s)
        times_s[..., 4:] = start_s + length_s + self._tail_s
        return times_s
