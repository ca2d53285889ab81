"""Rayleigh fading as a sum of sinusoids, and what a receiver makes of it.

    h_t = Σ_n exp(j·(2π·ν·t·cos a_n + φ_n)) / √N,   SINR_t = mean + 10 log10 |h_t|²

Every slot's fate depends on the seed alone, so all policies meet the same channel and luck.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.link.schemes import Curves
from steadyhand.runtime.spaces import Vector

SPELL_SLOTS = 500
"""How many slots are worked out at once."""
_PATHS = 32


@dataclass(frozen=True, slots=True)
class Conditions:
    doppler: float
    """ν: the Doppler frequency times the length of a slot."""
    report_delay: int
    report_every: int
    report_bias_db: float
    report_noise_db: float
    mean_sinr_db: float = 15.0


SCENARIOS = {
    "clean": Conditions(0.01, 0, 1, 0.0, 0.0),
    "biased": Conditions(0.001, 4, 5, 3.0, 1.0),
    "stale": Conditions(0.01, 4, 5, 3.0, 1.0),
}


class Spell(NamedTuple):
    """One row for each slot."""

    sinr_db: Vector
    arrives: NDArray[np.bool_]
    """By scheme, whether a block would."""
    reports: Vector
    """What the receiver would report of that slot."""


class Channel:
    def __init__(self, conditions: Conditions, curves: Curves, rng: np.random.Generator) -> None:
        self._conditions, self._curves = conditions, curves
        angles, self._phases = rng.uniform(0, 2 * np.pi, (2, _PATHS))
        self._rates = 2 * np.pi * conditions.doppler * np.cos(angles)
        self._turns = np.exp(1j * np.outer(np.arange(SPELL_SLOTS), self._rates))
        self._seed = int(rng.integers(2**63))
        self.spell = lru_cache(4)(self._spell)  # a report may be from an earlier one

    def arrives(self, slot: int) -> NDArray[np.bool_]:
        """Return, by scheme, whether a block sent in this slot arrives."""
        number, row = divmod(slot, SPELL_SLOTS)
        fates: NDArray[np.bool_] = self.spell(number).arrives[row]
        return fates

    def report(self, slot: int) -> float:
        """Return the report that the sender holds in this slot."""
        made = max(slot - self._conditions.report_delay, 0)
        number, row = divmod(made - made % self._conditions.report_every, SPELL_SLOTS)
        return float(self.spell(number).reports[row])

    def _spell(self, number: int) -> Spell:
        conditions, rng = self._conditions, np.random.default_rng([self._seed, number])
        gains = self._turns @ np.exp(1j * (self._rates * number * SPELL_SLOTS + self._phases))
        sinr_db = conditions.mean_sinr_db + 10 * np.log10(np.abs(gains) ** 2 / _PATHS)
        arrives = rng.random((SPELL_SLOTS, 1)) >= self._curves.errors(sinr_db)
        wrong_db = rng.normal(conditions.report_bias_db, conditions.report_noise_db, SPELL_SLOTS)
        return Spell(sinr_db, arrives, self._curves.reports(sinr_db + wrong_db))
