"""DART (Christianson, Shen and Wierman, AISTATS 2023, algorithm 1), for any metric and costs.

λ, the chance of being on the advice, is 1 while R ≥ (ε/4)·A. Otherwise it falls by
[ε·α/4 + (1 − λ)·f(a)/2]/d, with α the advice's cost this tick and d the distance between the two
sources in the last. With convex costs it plays the mean, and needs no dice.

    E[C] ≤ (1 + ε)·A        E[C] ≤ (4 + 4/ε)·R + (2 + 4/ε)·D
    E[C] ≤ [5 + 8/ε + (1 + 8/ε)·(exp(1 + 4/ε) − 1)]·R
"""

from collections.abc import Sequence

from pydantic import Field

from steadyhand.plugins.combiners.chasing.sources import ADVICE, TRUSTED, Chaser
from steadyhand.runtime.contracts import Setup
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation


class Dart(Chaser):
    kept = (*Chaser.kept, "trust", "_on_advice")

    class Settings(Section):
        epsilon: Positive = Field(
            0.5, le=4, description="ε: how far it may fall behind the advice."
        )

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self._epsilon = settings.epsilon
        self.trust, self._on_advice = 0.0, False

    def pick(self, observation: Observation) -> Action:
        before, self.trust = self.trust, self._next_trust()
        if self.plant.convex:
            return self.between(self.trust)
        stays = self._on_advice and self.dice(observation).random() * before < self.trust
        self._on_advice = self.trust == 1 or stays
        return self.between(self._on_advice)

    def describe(self) -> Sequence[str]:
        epsilon, mean = self._epsilon, "" if self.plant.convex else "on average, "
        return [
            f"dart: {mean}total cost is at most {1 + epsilon:g} times the advisor's, and "
            f"{4 + 4 / epsilon:.4g} times the controller's plus "
            f"{(2 + 4 / epsilon) * self.diameter:.4g}. This is proved."
        ]

    def _next_trust(self) -> float:
        if self.totals[TRUSTED] >= self._epsilon / 4 * self.totals[ADVICE]:
            return 1.0
        span = self.apart(*self.previous)
        fall = self._epsilon * self.costs[ADVICE] / 4 + (1 - self.trust) * self.hitting[ADVICE] / 2
        return max(0.0, float(self.trust - fall / span)) if span else 0.0
