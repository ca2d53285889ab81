"""Multiplicative weights over the controller and any number of advisors (Blum and Burch, 2000).

Each source loses weight by exp(−η·cost/D), and the combiner changes source only as often as the
weights require. For every source i with prior π_i, if the world does not react to the draws:

    E[C] ≤ (1 + η)·Cⁱ + (1 + 1/η)·D·ln(1/π_i)

The update and the coupling follow Antoniadis, Coester, Eliáš, Polak and Simon (2020); the
constants are this project's. A source that was bad for long takes as long to return.
"""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from steadyhand.plugins.combiners.chasing.sources import Chaser
from steadyhand.runtime.contracts import Setup
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation, Vector


class MultiplicativeWeights(Chaser):
    kept = (*Chaser.kept, "chances", "_source")
    hears_all = True

    class Settings(Section):
        rate: Positive = Field(0.3, description="η: how fast a costly source loses weight.")

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self._rate = settings.rate
        self.chances: Vector = np.full(self.totals.size, 1 / self.totals.size)
        self._source: int | None = None

    def pick(self, observation: Observation) -> Action:
        weights = np.exp(-self._rate * (self.totals - self.totals.min()) / self.diameter)
        before, self.chances = self.chances, weights / weights.sum()
        odds = self.chances if self._source is None else moves(before, self.chances)[self._source]
        self._source = int(self.dice(observation).choice(odds.size, p=odds))
        point: Action = self.points[self._source]
        return point

    def describe(self) -> Sequence[str]:
        constant = (1 + 1 / self._rate) * self.diameter * math.log(self.totals.size)
        return [
            f"multiplicative-weights: on average over its draws, total cost is at most "
            f"{1 + self._rate:g} times that of the best of the controller and the advisors, plus "
            f"{constant:.4g}. This is proved; one run may do worse."
        ]


def moves(before: Vector, after: Vector) -> Vector:
    """Return the chance of going from each source to each, with as few changes as can be."""
    gained = np.maximum(after - before, 0)
    if not gained.any():
        return np.eye(before.size)
    stay = np.divide(after, before, out=np.ones_like(after), where=after < before)
    return np.asarray(np.diag(stay) + np.outer(1 - stay, gained / gained.sum()))
