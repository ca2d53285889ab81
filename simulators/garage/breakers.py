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
        self._circuits = list(settings.circuits)
        # After the chargers come the circuits' other loads, each wired like a three-phase charger.
        columns = len(chargers) + len(self._circuits)
        loads = {name: np.zeros((3, 3, columns), dtype=complex) for name in self._circuits}
        for column, name in enumerate(self._circuits, start=len(chargers)):
            loads[name][:, :, column] = np.diag([v / abs(v) for v in volts.values()])
        own_loads = {
            meter.circuit: loads[meter.circuit].copy() for meter in settings.meters.values()
        }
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
        kv = np.pad(self.kv, ((0, 0), (0, len(self._circuits))))
        if settings.cap_kw:
            rows.append(kv / settings.cap_kw)
        self._rows = np.array(rows).reshape(len(rows), -1)
        del rows  # 400 MB in the largest garage
        self._used = np.flatnonzero(self._rows.any(axis=0))
        self._rows = self._rows[:, self._used]
        seen = [
            (loads if m.includes_chargers else own_loads)[m.circuit]
            for m in settings.meters.values()
        ]
        self._meters = np.array(seen).reshape(len(seen), 3, kv.size)
        self._currents_a = np.zeros_like(kv)
        self._ratings_a = np.array([charger.max_current_a for charger in chargers])
        self.violations = 0
        self.peak_load = 0.0
        """The highest share of any circuit's rating so far."""

    def judge(self, currents_a: Vector) -> None:
        """Take the currents, by terminal and charger, each time that they change."""
        self._currents_a[:, : currents_a.shape[1]] = currents_a
        load = float(np.abs(self._rows.dot(self._currents_a.take(self._used))).max())
        self.peak_load = max(self.peak_load, load)
        if load > 1 + _TOLERANCE or np.count_nonzero(currents_a > self._ratings_a + _TOLERANCE):
            self.violations += 1

    def set_other_load(self, circuit: str, amperes: ArrayLike) -> None:
        self._currents_a[:, self._circuits.index(circuit) - len(self._circuits)] = amperes

    def meters_a(self) -> Vector:
        """Return what the meters show, by line and meter."""
        shown: Vector = np.abs(self._meters @ self._currents_a.ravel()).T
        return shown


def _depth(settings: GarageSettings, name: str) -> int:
    parent = settings.circuits[name].parent
    return 1 + _depth(settings, parent) if parent else 0
