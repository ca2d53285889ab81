"""PROP (Li, Lin, Ren and Wierman, NeurIPS 2023), and the fixed blend that its black-box form is.

The advice ũ is projected on a ball round the trusted action ū. Black-box, the radius is θ·‖ũ − ū‖.
Grey-box, it is [‖ũ − ū‖ − β·S/L]₊, where S sums the advisor's temporal-difference errors

    δ = c + Q(x', ũ') − Q(x, u applied)

**Neither bounds cost against bad advice.** δ shows whether an advisor predicts its own costs, not
whether they are low. What does hold: with convex chasing costs, C ≤ θ·A + (1 − θ)·R; with LQR,
√J ≤ √J_trusted + θ·√Σ(ũ − ū)ᵀM(ũ − ū); and exact Q-values on a plant with no noise are followed
in full. A blend of two stable feedback laws can be unstable.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.runtime.contracts import Advice, Combiner, Decision, Setup, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, Observation


class Blend(Combiner):
    """Several advisors count alike."""

    class Settings(Section):
        weight: NonNegative = Field(0.5, le=1, description="θ: the advice's share of the action.")

    def __init__(self, setup: Setup, settings: Settings) -> None:
        self._plant = setup.plant
        self._weight = settings.weight

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        if not advice:
            return Decision(trusted, False)
        wishes = [self._plant.project(observation, each.action).action for each in advice]
        trusted = self._plant.project(observation, trusted).action
        return toward(trusted, np.mean(wishes, axis=0), self._weight, "it is blended")

    def describe(self) -> Sequence[str]:
        return [
            f"Hard limits hold, and the action goes {self._weight:g} of the way from the "
            f"controller's to the advice. {self._caveat()}"
        ]

    def _caveat(self) -> str:
        remedy = "; put budget after it for that" if self._plant.terms() else ""
        return f"What bad advice costs is not bounded{remedy}."


class Prop(Blend):
    kept = ("errors", "_cost")

    class Settings(Blend.Settings):
        box: Literal["black", "grey"] = Field(
            "black", description='"grey" sets the radius by the errors in the advisor\'s Q-values.'
        )
        sensitivity: Positive = Field(
            1, description="β/L, grey-box: how far the radius shrinks for each unit of error."
        )
        forget_ticks: float | None = Field(
            None,
            ge=1,
            description="Grey-box: sum the sizes of the errors, forgetting over this many ticks. "
            "That has no theorem. Default: the signed sum, as published.",
        )

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup, settings)
        self._settings = settings
        self.needs = ("q",) if settings.box == "grey" else ()
        if self.needs and not hasattr(setup.plant, "cost"):
            message = (
                'this plant does not tell each tick\'s cost, which Q-values predict. Use "black".'
            )
            raise InputError(Problem("box", message))
        self.errors = 0.0
        self._cost: float | None = None

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        if self.needs:
            whole = transition and not transition.gap
            self._cost = self._plant.cost(transition) if whole else None  # type: ignore[attr-defined]

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        if not (self.needs and advice):
            return super().combine(observation, trusted, advice)
        if (values := advice[0].extras.get("q")) is None or values.shape != (4,):
            return Decision(trusted, False, "the advice has no Q-values")
        ahead, predicted, discount, continued = values.tolist()
        if continued and self._cost is not None:
            self._count(self._cost + discount * ahead - predicted)
        wish = self._plant.project(observation, advice[0].action).action
        trusted = self._plant.project(observation, trusted).action
        span, shrink = (
            float(np.linalg.norm(wish - trusted)),
            self._settings.sensitivity * self.errors,
        )
        share = max(0.0, 1 - shrink / span) if span else 1.0
        return toward(trusted, wish, share, "its Q-values have been wrong")

    def describe(self) -> Sequence[str]:
        grey = "Hard limits hold, and advice is held back as far as its Q-values have been wrong."
        return [f"{grey} {self._caveat()}"] if self.needs else super().describe()

    def _count(self, error: float) -> None:
        if ticks := self._settings.forget_ticks:
            total = (1 - 1 / ticks) * self.errors + abs(error)
        else:
            total = self.errors + error
        self.errors = float(np.nan_to_num(total))


def toward(trusted: Action, wish: Action, share: float, reason: str) -> Decision:
    """Go a share of the way to the advice, and give the reason if that falls short of it."""
    if share >= 1 or np.array_equal(trusted, wish):
        return Decision(wish, True)
    return Decision(trusted + share * (wish - trusted), True, reason)
