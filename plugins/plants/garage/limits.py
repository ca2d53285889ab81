"""The garage's wiring as linear limits G·pilots ≤ 1, with G ≥ 0.

A line carries a sum of phasors, |Σ z_i·u_i| ≤ L, and lowering one term can raise that sum. Cars
may always draw less than their pilot, so each limit becomes chords of width w, clipped at zero:

    Σ max(0, Re(z_i·exp(−jθ)))·u_i ≤ L·cos(w/2)

Any smaller draw is then safe too. At w = 15° the chords give away under 1% of L, and nothing
where all terms point one way. Power factor is taken as 1.
"""

import math
from collections import defaultdict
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


def limits_of(settings: GarageSettings) -> list[Limit]:
    terms: dict[tuple[str, str, float], dict[int, Phasors]] = defaultdict(dict)
    for index, charger in enumerate(settings.chargers.values()):
        for conductor, phasors in _path(settings, charger):
            if np.count_nonzero(phasors.round(12)):
                terms[conductor][index] = phasors
    limits = [
        Limit(
            f"circuits.{circuit}",
            f"{circuit} {line}",
            amperes,
            "A",
            list(on),
            np.array([*on.values()]),
        )
        for (circuit, line, amperes), on in terms.items()
    ]
    if settings.cap_kw:
        chargers = settings.chargers.values()
        kw = [terminal_kv(settings, c) * (np.arange(3) < terminal_count(c)) for c in chargers]
        everyone = list(range(len(chargers)))
        limits.append(
            Limit("cap_kw", "the cap", settings.cap_kw, "kW", everyone, np.array(kw) + 0j)
        )
    return limits


def _path(
    settings: GarageSettings, charger: Charger
) -> Iterator[tuple[tuple[str, str, float], Phasors]]:
    """Yield each conductor between a charger and the supply, with its terminals' phasors there."""
    currents = np.zeros((3, 3), dtype=complex)  # by line and terminal
    if len(lines := charger.live_lines) == 2:
        across = (_VOLTAGES[lines[0]] - _VOLTAGES[lines[1]]) / math.sqrt(3)
        currents[lines, 0] = across, -across
    else:
        currents[lines, range(len(lines))] = _VOLTAGES[lines]
    name: str | None = charger.circuit
    while name in settings.circuits:
        assert name is not None
        circuit = settings.circuits[name]
        for line, limit_a in enumerate(circuit.limit_a or ()):
            yield (name, f"L{line + 1}", limit_a), currents[line]
        if circuit.transformer_kva:
            rated_a = circuit.transformer_kva * 1000 / (3 * settings.line_to_neutral_v)
            primary = _TO_PRIMARY @ currents / circuit.voltage_ratio
            for line in range(3):
                yield (name, f"secondary L{line + 1}", rated_a), currents[line]
                yield (name, f"primary L{line + 1}", rated_a / circuit.voltage_ratio), primary[line]
            currents = primary
        name = circuit.parent
