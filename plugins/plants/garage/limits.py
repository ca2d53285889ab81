"""The garage's wiring as linear limits G·pilots ≤ 1, with G ≥ 0.

A line carries a sum of phasors, |Σ z_i·u_i| ≤ L, and lowering one term can raise that sum. Cars
may always draw less than their pilot, so each limit becomes chords of width w, clipped at zero:

    Σ max(0, Re(z_i·exp(−jθ)))·u_i ≤ L·cos(w/2)

Any smaller draw is then safe too. At w = 15° the chords give away under 1% of L, and nothing
where all terms point one way. Power factor is taken as 1.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.garage.settings import Charger, GarageSettings
from steadyhand.runtime.spaces import Vector

Phasors = NDArray[np.complex128]

_CHORD = math.radians(15)  # every phasor lies at a multiple of 30°, and so on a chord's end
_DIRECTIONS = np.exp(-1j * _CHORD * (np.arange(24) + 0.5)) / math.cos(_CHORD / 2)
_VOLTAGES = np.exp(-2j * np.pi / 3 * np.arange(3))
_TO_PRIMARY = (np.eye(3) - np.roll(np.eye(3), -1, axis=1)) / math.sqrt(3)


@dataclass(frozen=True, slots=True)
class Limit:
    """One conductor's rating, or the site's cap, and what each charger puts on it."""

    place: str
    """Its key in the site file."""
    name: str
    rating: float
    unit: str
    chargers: list[int]
    phasors: Phasors
    """Per ampere, by charger in `chargers` and by the charger's terminal."""
    metered: Vector
    """By meter and line: the most that an ampere of other load there adds."""

    def carried(self, currents_a: Vector) -> float:
        """Return the chargers' load on it, given the current by charger and terminal."""
        return float(abs((self.phasors * currents_a[self.chargers]).sum()))

    def rows(self) -> Vector:
        """Return the chords that no other chord covers, as shares of the rating."""
        terms = np.maximum(0, (_DIRECTIONS[:, None, None] * self.phasors).real)
        rows = np.unique(terms.sum(axis=2).round(12), axis=0)
        covers = (rows[:, None] >= rows[None]).all(axis=2)
        kept: Vector = rows[covers.sum(axis=0) == 1] / self.rating
        return kept


def terminal_kv(settings: GarageSettings, charger: Charger) -> float:
    """Return the kW that each ampere on one of the charger's terminals brings."""
    return settings.line_to_neutral_v / 1000 * (math.sqrt(3) if len(charger.live_lines) == 2 else 1)


def terminal_count(charger: Charger) -> int:
    """Return how many of its currents are independent."""
    return 3 if len(charger.live_lines) == 3 else 1


def line_currents(charger: Charger) -> Phasors:
    """Return, by line and terminal, the phasor of one ampere on that terminal."""
    currents = np.zeros((3, 3), dtype=complex)
    if len(lines := charger.live_lines) == 2:
        across = (_VOLTAGES[lines[0]] - _VOLTAGES[lines[1]]) / math.sqrt(3)
        currents[lines, 0] = across, -across
    else:
        currents[lines, range(len(lines))] = _VOLTAGES[lines]
    return currents


def upstream(settings: GarageSettings, start: str) -> Iterator[tuple[str, Vector]]:
    """Yield each circuit up to the supply, with the matrix that takes `start`'s lines to its."""
    name: str | None = start
    transfer: Vector = np.eye(3)
    while name is not None and name in settings.circuits:
        yield name, transfer
        circuit = settings.circuits[name]
        if circuit.transformer_kva:
            transfer = _TO_PRIMARY @ transfer / circuit.voltage_ratio
        name = circuit.parent


def limits_of(settings: GarageSettings) -> list[Limit]:
    chargers = list(settings.chargers.values())
    fed: dict[str, dict[int, Phasors]] = {name: {} for name in settings.circuits}
    for index, charger in enumerate(chargers):
        for name, transfer in upstream(settings, charger.circuit):
            fed[name][index] = transfer @ line_currents(charger)
    metered, limits = _metered(settings), []
    for name, currents in fed.items():
        by_charger = np.array([*currents.values()]).reshape(-1, 3, 3)
        for conductor, rating_a, lines in _conductors(settings, name):
            phasors, other = lines @ by_charger, (abs(lines) @ metered[name]).ravel()
            if np.count_nonzero(phasors.round(12)):
                place, label = f"circuits.{name}", f"{name} {conductor}"
                limits.append(Limit(place, label, rating_a, "A", [*currents], phasors, other))
    if cap_kw := settings.cap_kw:
        kw = [terminal_kv(settings, c) * (np.arange(3) < terminal_count(c)) + 0j for c in chargers]
        everyone, nothing = list(range(len(chargers))), np.zeros(3 * len(settings.meters))
        limits.append(Limit("cap_kw", "the cap", cap_kw, "kW", everyone, np.array(kw), nothing))
    return limits


def _conductors(settings: GarageSettings, name: str) -> Iterator[tuple[str, float, Vector]]:
    """Yield each rated conductor of a circuit, with how much of each line's current it carries."""
    circuit = settings.circuits[name]
    for line, rating_a in enumerate(settings.rated_a(name)):
        yield f"L{line + 1}", rating_a, np.eye(3)[line]
    if circuit.transformer_kva:
        primary_v = settings.line_to_neutral_v * circuit.voltage_ratio
        rating_a = circuit.transformer_kva * 1000 / (3 * primary_v)
        for line in range(3):
            yield f"primary L{line + 1}", rating_a, _TO_PRIMARY[line] / circuit.voltage_ratio


def _metered(settings: GarageSettings) -> dict[str, Vector]:
    """Return, for each circuit, what an ampere of other load at each meter adds to its lines."""
    metered = {name: np.zeros((len(settings.meters), 3, 3)) for name in settings.circuits}
    sees_all = {meter.circuit for meter in settings.meters.values() if meter.includes_chargers}
    for index, meter in enumerate(settings.meters.values()):
        for name, transfer in upstream(settings, meter.circuit):
            if name in sees_all and name != meter.circuit:
                break  # from here up, that circuit's own meter has counted it
            metered[name][index] = abs(transfer)
    return metered
