"""Interp and BdInterp (Christianson, Handina and Wierman, COLT 2022, algorithms 2 and 3).

With γ = δ = ε/4, it follows the advice while R ≥ δ·A. Otherwise it keeps within a radius of the
controller, which shrinks by γ times the advice's cost. For convex costs, with μ = √2 and k = 1 in
a Euclidean norm, or μ = 3 and k = 2 in any other:

    Interp      C ≤ (μ + ε)·A       C ≤ [1 + k/γ + (μ + ε + 1 + k/γ)/δ]·R
    BdInterp    C ≤ (1 + ε)·A       C ≤ (1 + ε)·R/δ + D·(1 + 1/γ)

So advice that costs up to 4/ε times the controller's total is followed unchanged.
"""

import math
from collections.abc import Sequence

from pydantic import Field

from steadyhand.plugins.combiners.chasing.sources import ADVICE, TRUSTED, Chaser
from steadyhand.runtime.contracts import Setup
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation


class Interp(Chaser):
    needs_convexity = True

    class Settings(Section):
        epsilon: Positive = Field(
            0.5, le=4, description="ε: how far it may fall behind the advice."
        )
        bounded: bool = Field(False, description="BdInterp, whose bound uses the action's range.")

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self._settings = settings
        self._quarter = settings.epsilon / 4

    def pick(self, observation: Observation) -> Action:
        if self.totals[TRUSTED] >= self._quarter * self.totals[ADVICE]:
            return self.between(1)
        span = self.apart(*self.points)
        strayed = self.apart(self.plant.state(observation), self.previous[TRUSTED])
        if self._settings.bounded:
            last_span = self.apart(*self.previous)
            radius = strayed / last_span * span if last_span else 0.0
        else:
            radius = min(strayed, self.apart(self.points[ADVICE], self.previous[TRUSTED]))
        radius = max(radius - self._quarter * self.costs[ADVICE], 0)
        return self.between(radius / span if span else 0)

    def describe(self) -> Sequence[str]:
        epsilon, quarter = self._settings.epsilon, self._quarter
        if self._settings.bounded:
            near, far = 1 + epsilon, (1 + epsilon) / quarter
            constant = f" plus {self.diameter * (1 + 1 / quarter):.4g}"
        else:
            base, steps = (math.sqrt(2), 1) if self.plant.euclidean else (3, 2)
            near, constant = base + epsilon, ""
            far = 1 + steps / quarter + (near + 1 + steps / quarter) / quarter
        return [
            f"interp: total cost is at most {near:.4g} times the advisor's, and {far:.4g} times "
            f"the controller's{constant}. This is proved."
        ]
