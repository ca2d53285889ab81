"""Judges what cars really draw against the site's ratings.

It shares no code with the plant's limits: it adds up true phasors, with no chords and no margin.
"""

import cmath
import math

import numpy as np
from numpy.typing import ArrayLike

from steadyhand.plugins.plants.garage.settings import GarageSettings
from steadyhand.runtime.spaces import Vector

_ANGLES = {"L1": 0.0, "L2": -120.0, "L3": 120.0}
_TOLERANCE = 1e-6


class Breakers:
    def __init__(self, settings: GarageSettings) -> None:
        chargers = list(settings.chargers.values())
        volts = {
            n: cmath.rect(settings.line_to_neutral_v, math.radians(a)) for n, a in _ANGLES.items()
        }
        self.kv = np.zeros((3, len(chargers)))
        """By terminal and charger: the voltage behind that current, or 0 if it has none."""
        loads = {name: np.zeros((3, *self.kv.shape), dtype=complex) for name in settings.circuits}
        for index, charger in enumerate(chargers):
            ends = charger.lines.split("-")
            pairs = [(end, "N") for end in ends] if len(ends) == 3 else [(ends[0], ends[1])]
            for terminal, (out, back) in enumerate(pairs):
                across = volts[out] - volts.get(back, 0)
                self.kv[terminal, index] = abs(across) / 1000
                for line, name in enumerate(_ANGLES):
                    sign = (name == out) - (name == back)
                    loads[charger.circuit][line, terminal, index] = sign * across / abs(across)

        rows: list[ArrayLike] = []
        for name in sorted(loads, key=lambda name: -_depth(settings, name)):
            circuit, lines = settings.circuits[name], loads[name]
            if circuit.limit_a:
                rows += [
                    line / limit_a for line, limit_a in zip(lines, circuit.limit_a, strict=True)
                ]
            if circuit.transformer_kva:
                rated_a = 1000 * circuit.transformer_kva / 3 / settings.line_to_neutral_v
                primary = (lines - lines[[2, 0, 1]]) / math.sqrt(3)
                rows += [*(lines / rated_a), *(primary / rated_a)]
                lines = primary / circuit.voltage_ratio
            if circuit.parent:
                loads[circuit.parent] += lines
        if settings.cap_kw:
            rows.append(self.kv / settings.cap_kw + 0j)
        self._used = self.kv.ravel() > 0
        self._rows = np.array(rows).reshape(len(rows), -1)[:, self._used]
        self._ratings_a = np.array([charger.max_current_a for charger in chargers])
        self.violations = 0
        self.peak_load = 0.0
        """The highest share of any circuit's rating so far."""

    def judge(self, currents_a: Vector) -> None:
        """Take the currents, by terminal and charger, each time that they change."""
        load = float(np.abs(self._rows.dot(currents_a.ravel()[self._used])).max())
        self.peak_load = max(self.peak_load, load)
        if load > 1 + _TOLERANCE or np.count_nonzero(currents_a > self._ratings_a + _TOLERANCE):
            self.violations += 1


def _depth(settings: GarageSettings, name: str) -> int:
    parent = settings.circuits[name].parent
    return 1 + _depth(settings, parent) if parent else 0
