"""The doubling switch (Christianson, Handina and Wierman, COLT 2022, algorithm 4).

In even phases i it follows the advice until A passes u·gⁱ, and in odd ones the controller until R
passes u·δ·gⁱ. Costs need not be convex.

    C ≤ [1 + 2(g² + δg³)/(g² − 1)]·A        C ≤ [1 + 2(g² + g³/δ)/(g² − 1)]·max(R, u)

For nested sets within a radius r in d dimensions, the same paper has a rule that switches once: to
the Steiner point, as soon as ε·A ≥ r·(d + 2). Then C ≤ (1 + ε)·A and C ≤ (1 + 1/ε)·r·(d + 2).
"""

from collections.abc import Sequence

from pydantic import Field

from steadyhand.plugins.combiners.chasing.sources import ADVICE, TRUSTED, Chaser
from steadyhand.plugins.controllers.steiner import Steiner
from steadyhand.runtime.contracts import Setup
from steadyhand.runtime.policies import unwrapped
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation


class Switch(Chaser):
    kept = (*Chaser.kept, "_phase")

    class Settings(Section):
        growth: Positive = Field(2, ge=1.01, le=1000, description="g: of each phase over the last.")
        bias: Positive = Field(1, le=1, description="δ: under 1, it favours the advice.")
        unit: Positive = Field(1, ge=1e-9, description="u: the cost that the first phase allows.")
        nested: Positive | None = Field(
            None, description="ε: for nested sets, switch only once, and stay within 1 + ε of A."
        )

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self._settings = settings
        self._phase = 0
        if settings.nested:
            if not (self.plant.nested and self.plant.euclidean):
                message = "this plant's feasible sets are not nested, in a Euclidean norm."
                raise InputError(Problem("nested", f"{message} Remove it."))
            if type(unwrapped(self._controller)) is not Steiner:
                raise InputError(Problem("nested", 'it needs the controller "steiner". Use that.'))
        self._detour = self.diameter / 2 * (self.plant.action.low.size + 2)
        """r·(d + 2): the most that moving to the Steiner point and following it can cost."""

    def pick(self, observation: Observation) -> Action:
        settings = self._settings
        if settings.nested:
            return self.between(settings.nested * self.totals[ADVICE] < self._detour)
        while True:
            source, share = (TRUSTED, settings.bias) if self._phase % 2 else (ADVICE, 1)
            if not self.totals[source] > settings.unit * share * settings.growth**self._phase:
                return self.between(source)
            self._phase += 1

    def describe(self) -> Sequence[str]:
        if epsilon := self._settings.nested:
            return [
                f"switch: total cost is at most {1 + epsilon:g} times the advisor's, and "
                f"{(1 + 1 / epsilon) * self._detour:.4g} in all. This is proved."
            ]
        growth, bias = self._settings.growth, self._settings.bias
        near, far = (
            1 + 2 * growth**2 * (1 + growth * b) / (growth**2 - 1) for b in (bias, 1 / bias)
        )
        return [
            f"switch: total cost is at most {near:.4g} times the advisor's, and {far:.4g} times "
            f"the larger of the controller's and {self._settings.unit:g}. This is proved."
        ]
